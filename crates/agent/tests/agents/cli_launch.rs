//! How each CLI is started.

use crate::project::Project;
use ralph_agent::{Access, Call, Named};
use serde_json::json;

/// The arguments, each followed by `|`, with the contents of any file among them, and then the environment and stdin.
fn started(project: &Project, program: &str, agent: &str, adjust: impl FnOnce(&mut Call)) -> String {
    project.program(program, r#"for a; do printf '%s|' "$a"; [ ! -f "$a" ] || cat "$a"; done; echo; env; cat"#);
    project.call_with(agent, adjust).reply.text
}

#[test]
fn access_becomes_each_clis_flags() {
    let project = Project::new();
    for (cli, access, expected) in [
        ("claude", Access::None, "|--tools||"),
        ("claude", Access::Read, "|--tools|Read,Grep,Glob|"),
        ("claude", Access::Run, "|--allowedTools|Read,Grep,Glob,Bash|--permission-mode|dontAsk|"),
        ("codex", Access::Read, "|-s|read-only|-|"),
        ("codex", Access::Write, "|-s|workspace-write|"),
        ("pi", Access::None, "|--no-tools|"),
        ("pi", Access::Run, "|--tools|read,grep,find,ls,bash|"),
        ("gemini", Access::Read, "toolName = \"*\"\ndecision = \"deny\""),
        ("opencode", Access::Read, r#""permission":{"*":"deny","read":"allow""#),
        ("amp", Access::Read, r#"{"amp.tools.enable":["Read","Grep","glob"]}"#),
    ] {
        let started = started(&project, cli, cli, |call| call.access = access);
        assert!(started.contains(expected), "{cli} {access:?}: {started}");
    }
}

#[test]
fn claude_skips_permissions_unless_it_is_root() {
    let project = Project::new();
    for (user, skips) in [(0, false), (1000, true)] {
        project.program("id", &format!("echo {user}"));
        assert_eq!(started(&project, "claude", "claude", |_| {}).contains("--dangerously-skip-permissions"), skips);
    }
}

#[test]
fn claude_gets_the_model_the_budget_and_the_rules_but_no_marker() {
    let mut project = Project::new();
    project.catalog.env.set("CLAUDECODE", "1");
    project.settings(json!({"permissions": {"deny": ["Read(/secrets/**)"], "ask": ["Bash(git push:*)"]}}));
    let started = started(&project, "claude", "claude:opus", |call| call.max_cost = Some(0.1 + 0.2));
    let rules = r#""deny":["Read(./secrets/**)","Bash(git push:*)"]"#;
    for expected in ["|--model|opus|", "|--max-budget-usd|0.3|", rules, "Do the task."] {
        assert!(started.contains(expected), "{expected}: {started}");
    }
    assert!(!started.contains("CLAUDECODE"));
}

#[test]
fn other_clis_get_the_denied_commands() {
    let mut project = Project::new();
    project.catalog.env.set("OPENCODE_CONFIG_CONTENT", r#"{"model":"mine"}"#);
    project.settings(json!({"permissions": {"deny": ["Bash(sudo:*)"]}}));
    assert!(started(&project, "gemini", "gemini", |_| {}).contains("commandPrefix = \"sudo\""));
    let config = r#"{"model":"mine","agent":{"ralph":{"mode":"primary","permission":{"bash":{"sudo":"deny","sudo *":"deny"}}}}}"#;
    assert!(started(&project, "opencode", "opencode", |_| {}).contains(config));
}

#[test]
fn codex_gives_a_tool_as_long_as_the_call_has() {
    let server = ralph_agent::Tool::Server { name: "slow".into(), server: Default::default() };
    assert!(
        started(&Project::new(), "codex", "codex", |call| call.tools.push(server)).contains("tool_timeout_sec=120}")
    );
}

#[test]
fn a_named_agent_adjusts_the_start() {
    let mut project = Project::new();
    project.catalog.env.set("ANTHROPIC_API_KEY", "dummy");
    let named = Named {
        r#use: "claude:opus".into(),
        program: None,
        args: vec!["--mine".into()],
        unset_env: vec!["ANTHROPIC_API_KEY".into()],
    };
    project.catalog.named.insert("wrapped".into(), Named { program: Some("bin/wrap".into()), ..named.clone() });
    project.catalog.named.insert("claude".into(), named);
    let plain = started(&project, "claude", "claude", |_| {});
    assert!(plain.contains("|--mine|\n") && !plain.contains("ANTHROPIC_API_KEY"), "{plain}");
    assert_eq!(project.catalog.agent("claude").unwrap().about().credential, "claude's own login");
    let wrapped = started(&project, "wrap", "wrapped:haiku", |_| {});
    assert!(wrapped.starts_with("--mine|-p|") && wrapped.contains("|--model|haiku|"), "{wrapped}");
}

#[test]
fn in_the_sandbox_a_cli_drops_its_own_and_keeps_its_state_and_key() {
    let mut project = Project::new();
    project.catalog.env.set("ANTHROPIC_API_KEY", "for-claude");
    project.catalog.env.set("GEMINI_API_KEY", "for-gemini");
    if !project.confine() {
        return;
    }
    let claude = started(&project, "claude", "claude", |_| {});
    assert!(
        claude.contains(r#""sandbox":{"enabled":false}"#)
            && claude.contains("for-claude")
            && !claude.contains("for-gemini")
    );
    assert!(started(&project, "codex", "codex", |_| {}).contains("|-s|danger-full-access|"));
    let gemini = started(&project, "gemini", "gemini", |call| call.access = Access::Read);
    assert!(gemini.contains("GEMINI_SANDBOX=false") && gemini.contains("[[rule]]"), "{gemini}");
    project.program("codex", "touch written; touch ~/.codex/state");
    assert_eq!(project.call_with("codex", |call| call.access = Access::Read).kind(), None);
    assert!(project.home.join(".codex/state").exists());
    assert!(!project.dir.join("written").exists());
}
