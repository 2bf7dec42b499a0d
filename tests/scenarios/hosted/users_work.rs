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
    expect(host(&project, "finish", json!({})), "end", "Kept app.sh, which changed outside any attempt");
    let saved = project.git("for-each-ref --format='%(refname)' 'refs/ralph/*/undone-*'");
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

fn committing(check: &str) -> Project {
    let project = project_with("completion = 'commit'\n");
    project.sh("echo KEY=old | tee .env > secrets.env");
    start(&project, &format!("- [ ] Write a\n  - check: `test -f a && {check}`\n"));
    project.write("a", "");
    project
}

#[test]
fn a_secret_reaches_no_object_whether_it_is_edited_between_turns_or_during_a_gate() {
    let project = committing("echo KEY=hunter$((0 + 1)) > .env");
    project.write("secrets.env", "KEY=hunter2\n");
    expect(done(&project), "end", "Kept .env");
    assert_eq!(project.sh("git cat-file --batch-all-objects --batch | grep -ac 'hunter[12]'; true"), "0");
    assert_eq!(project.sh("cat secrets.env .git/ralph/loops/*/put-back/*/.env | uniq"), "KEY=hunter2\nKEY=hunter1");
}

#[test]
fn a_commit_keeps_the_version_that_was_only_in_the_index_and_garbage_collection_takes_nothing() {
    let project = committing("true");
    project.sh("echo staged > a; git add a; echo later > a; git gc -q --prune=now");
    expect(done(&project), "end", "only in the index");
    assert_eq!(
        project.git("show HEAD:a $(git for-each-ref --format='%(refname)' 'refs/ralph/*/staged-*'):a"),
        "later\nstaged"
    );
}
