//! What a run finds out about its agents, and what it records of their calls.

use crate::support::Project;
use serde_json::Value;

/// A project whose `ralph.toml` has `codex` start this script.
fn with_codex(script: &str, settings: &str) -> Project {
    let project = Project::with_tasks(1);
    std::fs::write(project.notes.join("codex"), script).unwrap();
    let table =
        format!("[agents.codex]\nuse = 'codex'\nprogram = 'sh'\nargs = ['{}/codex']\n", project.notes.display());
    project.write("ralph.toml", &format!("{settings}\n{table}"));
    project.commit();
    project
}

const WORKS: &str =
    r#"touch t1.txt; echo '{"type": "turn.completed", "usage": {"input_tokens": 1000000, "output_tokens": 1000}}'"#;

#[test]
fn an_old_cli_is_refused_at_the_start() {
    let project = with_codex(r#"echo "$1" >> "$NOTES/calls"; echo codex-cli 0.20.0"#, "");
    project.run("codex", &[]).exits(2).complains("codex 0.20.0 is too old").complains("npm install -g @openai/codex");
    assert_eq!(project.calls(), ["--version"]);
}

#[test]
fn a_price_in_the_settings_lets_a_new_model_run_on_a_budget() {
    let project = with_codex(WORKS, "max-cost = 5\nprice = ['gpt-99=2/10']");
    project.run("codex:gpt-98", &[]).exits(2).complains(r#"price = ["codex:gpt-98=2.5/10"]"#);
    project.run("codex:gpt-99", &[]).exits(0);
    assert_eq!(project.status()["cost_usd"], 2.01);
}

#[test]
fn a_call_that_worked_before_it_failed_is_not_recorded_as_free() {
    let fails = r#"echo '{"type": "turn.failed", "error": {"message": "401 Unauthorized"}}'"#;
    let spoke = r#"echo '{"type": "item.completed", "item": {"type": "agent_message", "text": "Working."}}'"#;
    for (script, cost) in [(fails.to_owned(), 0.0.into()), (format!("{spoke}; {fails}"), Value::Null)] {
        let project = with_codex(&script, "");
        project.run("codex:gpt-5", &[]).exits(2);
        assert_eq!(project.status()["cost_usd"], cost);
    }
}
