//! What each CLI can reach of its login from the sandbox, and what is found out before its first call.

use crate::project::Project;
#[cfg(target_os = "linux")]
use ralph_exec::{Backend, Policy, Sandbox};
use std::fs;

const SECRETS: [&str; 3] =
    [".aws/credentials", ".config/gcloud/application_default_credentials.json", ".config/anthropic/credentials/a.json"];

fn at_home(project: &Project, files: &[(&str, &str)]) {
    for (path, text) in files {
        let path = project.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

/// What a CLI that runs `script` prints.
fn output(project: &Project, agent: &str, script: &str) -> String {
    project.program(agent.split(':').next().unwrap(), &format!("exec 2>/dev/null; cd; {script}; true"));
    project.call(agent).reply.text
}

#[test]
fn a_clouds_credentials_are_readable_only_by_the_cli_that_they_pay_for() {
    let bedrock = (".claude/settings.json", r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}"#);
    let vertex = (".gemini/settings.json", r#"{"security": {"auth": {"selectedType": "vertex-ai"}}}"#);
    for (agent, variable, settings, expected) in [
        ("claude", None, &[][..], "profile"),
        ("claude", Some(("CLAUDE_CODE_USE_BEDROCK", "0")), &[], "profile"),
        ("claude", None, &[bedrock], "awsprofile"),
        ("claude", None, &[(".claude/settings.json", r#"{"mcpServers": {"amazon-bedrock": {}}}"#)], "profile"),
        ("pi", None, &[(".pi/agent/settings.json", r#"{"packages": ["amazon-bedrock-docs"]}"#)], ""),
        ("pi", None, &[(".pi/agent/settings.json", r#"{"defaultProvider": "amazon-bedrock"}"#)], "aws"),
        ("claude", Some(("CLAUDE_CODE_USE_VERTEX", "1")), &[], "googleprofile"),
        ("gemini", None, &[vertex], "google"),
        ("pi:amazon-bedrock/some-model", None, &[], "aws"),
        ("opencode:google-vertex-anthropic/some-model", None, &[], "google"),
        ("codex", Some(("CLAUDE_CODE_USE_BEDROCK", "1")), &[bedrock, vertex], ""),
    ] {
        let mut project = Project::new();
        at_home(&project, &[(SECRETS[0], "aws"), (SECRETS[1], "google"), (SECRETS[2], "profile")]);
        at_home(&project, settings);
        variable.into_iter().for_each(|(name, value)| project.catalog.env.set(name, value));
        if !project.confine() {
            return;
        }
        let script = format!("cat {}; echo changed > .aws/config && echo changed", SECRETS.join(" "));
        assert_eq!(output(&project, agent, &script).trim(), expected, "{agent} {variable:?} {settings:?}");
    }
}

#[test]
fn an_acp_agent_gets_the_login_of_the_cli_that_it_is_and_not_of_its_model() {
    let project = Project::new();
    ["npx", "other"].iter().for_each(|program| project.program(program, ""));
    for (line, credential) in [
        ("npx -y @zed-industries/claude-agent-acp@latest", "claude's own login"),
        ("DEBUG=1 npx @google/gemini-cli --acp", "gemini's own login"),
        ("other --model anthropic/claude-sonnet-5", "whatever the command uses"),
    ] {
        assert_eq!(project.catalog.agent(&format!("acp:{line}")).unwrap().about().credential, credential);
    }
}

#[test]
fn a_login_can_be_renewed_and_a_program_cannot_be_replaced() {
    let mut project = Project::new();
    at_home(&project, &[(SECRETS[2], ""), (".opencode/bin/opencode", ""), ("Library/Keychains/login", "")]);
    if !project.confine() {
        return;
    }
    let writes =
        |agent, files: &str| output(&project, agent, &format!("for f in {files}; do touch $f && echo $f; done"));
    assert_eq!(writes("claude", ".config/anthropic/new Library/Keychains/new").lines().count(), 2);
    assert_eq!(
        writes("opencode", ".opencode/package.json .opencode/bin/new Library/Keychains/new"),
        ".opencode/package.json\n"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn claude_replaces_a_copy_of_its_state_and_the_users_own_stays_whole() {
    for backend in [Backend::Bubblewrap, Backend::Landlock] {
        let mut project = Project::new();
        if backend.probe(&project.catalog.env).inspect_err(|why| crate::skip::say_skipped(why)).is_err() {
            continue;
        }
        project.sandbox = Some(Sandbox::new(backend, Policy::default()).unwrap());
        let script =
            r#"cd "$CLAUDE_CONFIG_DIR"; cat .claude.json; echo new > draft; mv draft .claude.json; cat .claude.json"#;
        for state in ["first\n", "second\n"] {
            at_home(&project, &[(".claude.json", state)]);
            assert_eq!(output(&project, "claude", script), format!("{state}new\n"), "{backend}");
            assert_eq!(fs::read_to_string(project.home.join(".claude.json")).unwrap(), state);
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn with_the_network_confined_pi_gets_the_key_and_the_host_of_its_provider() {
    let mut project = Project::new();
    ["NVIDIA_API_KEY", "HF_TOKEN"].iter().for_each(|name| project.catalog.env.set(name, "dummy-key-0123456789"));
    // The requests go on to this proxy, so no real host is ever asked.
    let upstream = tiny_http::Server::http("127.0.0.1:0").unwrap();
    project.catalog.env.set("http_proxy", format!("http://{}", upstream.server_addr()));
    std::thread::spawn(move || {
        upstream.incoming_requests().for_each(|request| drop(request.respond(tiny_http::Response::empty(204))));
    });
    at_home(&project, &[(".pi/agent/auth.json", r#"{"kimi-coding": {"type": "api_key"}}"#)]);
    if !project.confine() {
        return;
    }
    let policy = Policy { allow_domains: vec!["example.test".into()], ..Policy::default() };
    project.sandbox = Some(Sandbox::new(Backend::Bubblewrap, policy).unwrap());
    let script = r#"env | grep -o '^NVIDIA_API_KEY\|^HF_TOKEN' | sort
        for host in integrate.api.nvidia.com api.kimi.com router.huggingface.co; do
            python3 -c "import urllib.request as r; r.urlopen('http://$host/')" && echo $host
        done"#;
    assert_eq!(output(&project, "pi", script), "NVIDIA_API_KEY\nintegrate.api.nvidia.com\napi.kimi.com\n");
    let named = output(&project, "pi:huggingface/some/model", script);
    assert!(named.starts_with("HF_TOKEN\n") && named.ends_with("router.huggingface.co\n"), "{named}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_login_in_the_keyring_is_warned_of_only_where_it_is_hidden() {
    let mut project = Project::new();
    project.program("codex", "true");
    at_home(&project, &[(".codex/config.toml", "cli_auth_credentials_store = \"keyring\"\n")]);
    let warning = |project: &Project| project.catalog.agent("codex").unwrap().check(&project.place()).unwrap();
    assert_eq!(warning(&project), None);
    if project.confine() {
        assert!(warning(&project).unwrap().contains("codex login"));
    }
}

#[test]
fn a_cli_that_is_too_old_is_refused_and_one_that_gives_no_version_is_not() {
    for (cli, prints, refusal) in [
        ("claude", "echo '1.0.128 (Claude Code)'", Some("claude 1.0.128 is too old: Ralph needs 2.0.64 or later")),
        ("claude", "echo '2.1.0 (Claude Code)'", None),
        ("codex", "echo 'codex-cli 0.46.0'", Some("codex 0.46.0 is too old: Ralph needs 0.105.0 or later")),
        ("codex", "echo 'codex-cli 0.0.0'", None),
        ("pi", "echo 0.73.1", Some("pi 0.73.1 is too old: Ralph needs 1.3.0 or later")),
        ("pi", "echo 1.11.0", None),
        ("gemini", "echo 'Node 0.1.2 is too old'; exit 1", None),
        ("opencode", "echo local", None),
    ] {
        let project = Project::new();
        project.program(cli, prints);
        let checked = project.catalog.agent(cli).unwrap().check(&project.place());
        assert_eq!(checked.err().map(|error| error.cause).as_deref(), refusal, "{prints}");
    }
}
