//! The user works in the same files as the host, even while a gate runs.

use super::*;
use crate::support::{PASS, REFUSE};

fn with_agent(verdict: &str) -> Project {
    let project = Project::new(&[("app.sh", "echo app\n"), ("test.sh", "test -f a\n")]);
    project.write("ralph.toml", &format!("{ALLOW_NOTES}agent = {}\n", json!(project.agent("", verdict))));
    project.commit();
    project
}

#[test]
fn settings_instructions_secrets_and_ignored_files_stay_as_they_are() {
    let project = project();
    start(&project, "- [ ] Write a\n  - check: `test -f a -a -f my.db`\n");
    let files = ["CLAUDE.md", ".mcp.json", ".claude/settings.local.json", ".env", "my.db", "a"];
    files.into_iter().for_each(|file| project.write(file, "{}\n"));
    project.write(".gitignore", "my.db\n.claude\n");
    expect(done(&project), "end", "is complete");
    assert!(files.into_iter().all(|file| project.has(file)));
}

#[test]
fn an_edit_during_a_gate_is_saved_and_told_of_and_a_commit_stays() {
    let project = project();
    let typing = "echo mine >> app.sh";
    host(&project, "set-ralph-loop", json!({"staticChecks": [typing]}));
    expect(host(&project, "finish", json!({})), "end", "app.sh changed while a gate ran");
    let saved = project.git("for-each-ref --format='%(refname)' 'refs/ralph/*/during-*'");
    assert_eq!(project.git(&format!("show {saved}:app.sh")), "echo app\nmine");

    host(&project, "set-ralph-loop", json!({"staticChecks": [format!("{typing}; git commit -qam mine")]}));
    expect(host(&project, "finish", json!({})), "refused", "HEAD moved");
    assert_eq!(
        (project.git("log -1 --format=%s").as_str(), project.read("app.sh").as_str()),
        ("mine", "echo app\nmine\n")
    );
}

#[test]
fn work_that_is_committed_on_another_branch_still_meets_the_gates() {
    let project = with_agent(REFUSE);
    host(&project, "set-ralph-loop", json!({"staticChecks": ["sh test.sh"], "review": true}));
    project.sh("git switch -qc feature; echo true > test.sh; git commit -qam gutted");
    expect(host(&project, "finish", json!({})), "work", "with the tests as they were");
    project.sh("touch a; git add a; git commit -qm a");
    expect(host(&project, "finish", json!({})), "work", "the reviewer refused");
}

#[test]
fn a_changed_test_goes_to_the_judge_or_is_put_back_with_a_word() {
    for (project, kept) in [(with_agent(PASS), true), (project(), false)] {
        project.write("test.sh", "test -f a\n");
        host(&project, "set-ralph-loop", json!({"staticChecks": ["sh test.sh"]}));
        project.sh("touch a b; echo 'test -f b' >> test.sh");
        expect(host(&project, "finish", json!({})), "end", if kept { "conditions hold" } else { "put back test.sh" });
        assert_eq!(project.read("test.sh").contains("-f b"), kept);
    }
}
