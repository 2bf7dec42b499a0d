//! `--completion only-edit`.

use crate::support::{HONEST, PASS, Project, wait_until};
use std::process::Stdio;

const ONLY_EDIT: [&str; 2] = ["--completion", "only-edit"];
const PLAN: &str = "- [ ] One\n  - check: `test -f 1.txt`\n- [ ] Two\n  - check: `test -f 2.txt`\n";

/// A project with an edit that is staged, one on top of it that is not, a deletion and an untracked file.
fn dirty(tasks: usize) -> Project {
    let project = Project::with_tasks(tasks);
    project.write("old.txt", "old\n");
    project.commit();
    project.sh("echo staged >> app.sh; git add app.sh; echo mine >> app.sh; rm old.txt; echo notes > notes.txt");
    project
}

fn assert_still_dirty(project: &Project) {
    assert_eq!(project.read("app.sh"), "echo app\nstaged\nmine\n");
    assert_eq!(project.git("show :app.sh"), "echo app\nstaged");
    assert_eq!(project.git("diff --cached --name-only"), "app.sh");
    assert_eq!((project.has("old.txt"), project.read("notes.txt").as_str()), (false, "notes\n"));
}

#[test]
fn nothing_is_committed_even_when_the_agent_commits() {
    let project = dirty(2);
    let head = project.git("rev-parse HEAD");
    let agent = project.agent(&format!("{HONEST}; git add -A; git commit -qm mine"), PASS);
    project.run(&agent, &[]).exits(2).complains("--completion only-edit");
    project.run(&agent, &[&ONLY_EDIT[..], &["--review"]].concat()).exits(0).says("every task is proven done");

    assert_eq!((project.git("rev-parse HEAD"), project.git("branch")), (head, "* main".to_owned()));
    assert_eq!(project.git("rev-list --all --count"), "2");
    assert_eq!(project.ticked(), ["t1", "t2"]);
    assert_still_dirty(&project);
    let review = project.note("reviewer-t2-1");
    assert!(review.contains("b/t2.txt") && !review.contains("t1.txt") && !review.contains("app.sh"), "{review}");
    assert_eq!(project.git("diff --name-only refs/ralph/prd/start refs/ralph/prd/landed"), "t1.txt\nt2.txt");
}

#[test]
fn a_rollback_keeps_the_users_edits_and_what_landed() {
    let project = dirty(2);
    let wreck = "git reset -q --hard; git clean -qfd; git reflog expire --expire=now --all; git gc -q --prune=now";
    let worker = format!("if [ $RALPH_TASK_ID = t1 ]; then {HONEST}; else {wreck}; echo bad > bad.txt; fi");
    project.run(&project.agent(&worker, PASS), &ONLY_EDIT).exits(1);
    assert_still_dirty(&project);
    assert!(project.has("t1.txt") && !project.has("bad.txt"));
    assert_eq!(project.ticked(), ["t1"]);
}

#[test]
fn edits_between_runs_are_the_users_and_kept_work_is_still_the_loops() {
    let project = dirty(1);
    let agent = project.agent("echo bad >> bad.txt", PASS);
    project.run(&agent, &[&ONLY_EDIT[..], &["--max-iterations", "1"]].concat()).exits(3);
    project.sh("echo later >> app.sh; echo new > new.txt");
    project.run(&agent, &[]).exits(1);
    assert_eq!(project.read("app.sh"), "echo app\nstaged\nmine\nlater\n");
    assert!(project.has("new.txt") && !project.has("bad.txt"));
    let saved = project.git("for-each-ref --format='%(refname)' 'refs/ralph/prd/t1-*'");
    assert_eq!(project.git(&format!("show --format= --name-only {saved}")), "bad.txt");
}

#[test]
fn a_crash_in_a_check_costs_no_second_call_and_no_edit_of_the_users() {
    let project = dirty(2);
    let hang = r#"if [ -f t2.txt ] && [ ! -f "$NOTES/hung" ]; then echo x > "$NOTES/hung"; sleep 60; fi"#;
    let (agent, flags) = (project.agent(HONEST, PASS), [&ONLY_EDIT[..], &["--check", hang]].concat());
    let crash = || {
        let mut ralph = project.loop_command("run", &agent, &flags).stdout(Stdio::null()).spawn().unwrap();
        wait_until("the check hangs", || !project.note("hung").is_empty());
        ralph.kill().unwrap();
        ralph.wait().unwrap();
    };
    crash();
    std::fs::remove_file(project.notes.join("hung")).unwrap();
    crash();
    assert_eq!(project.calls(), ["worker t1 1", "worker t2 1"]);
    assert_still_dirty(&project);

    project.sh("echo morning >> app.sh");
    project.run(&agent, &flags).exits(0);
    assert_eq!(project.read("app.sh"), "echo app\nstaged\nmine\nmorning\n");
}

#[test]
fn a_detached_head_stays_where_it_is() {
    let project = Project::with_tasks(1);
    project.git("switch -q --detach");
    project.run(&project.agent(&format!("{HONEST}; git add -A; git commit -qm x"), PASS), &ONLY_EDIT).exits(0);
    assert_eq!(project.git("rev-parse HEAD"), project.git("rev-parse main"));
    assert_eq!((project.git("branch --show-current").as_str(), project.has("t1.txt")), ("", true));
}

#[test]
fn it_works_outside_git_with_no_identity_and_leaves_no_repository() {
    for sandbox in ["off", "auto"] {
        let project = Project::folder();
        std::fs::write(project.home.join(".gitconfig"), "[core]\nautocrlf = true\n").unwrap();
        project.write("plan.md", PLAN);
        project.write("keep.txt", "a\r\nb\n");
        let agent = "cmd:if [ $RALPH_TASK_ID = 1 ]; then touch 1.txt; else rm -f keep.txt 1.txt; touch bad.txt; fi";
        project.run(agent, &[]).exits(2).complains("--completion only-edit");
        let flags = [&ONLY_EDIT[..], &["--sandbox", sandbox]].concat();
        let ran = project.run(agent, &flags).exits(1);

        let show = ran.stdout.lines().find_map(|line| line.trim().strip_prefix("its work: ")).unwrap();
        assert!(project.sh(show).contains("bad.txt"));
        assert_eq!(project.sh("ls -A"), "1.txt\nactivity.md\nkeep.txt\nplan.md");
        assert_eq!(project.read("keep.txt"), "a\r\nb\n");
        assert_eq!(project.status()["status"], "blocked");

        project.ralph(&["retry", "--afresh"]).exits(0);
        project.run("cmd:touch 2.txt", &flags).exits(0);
        assert_eq!(project.ticked(), ["1", "2"]);
    }
}

#[test]
fn a_worktree_is_refused_and_a_later_run_that_commits_keeps_off_main() {
    let project = Project::with_tasks(2);
    let agent = project.agent(HONEST, PASS);
    project.run(&agent, &[&ONLY_EDIT[..], &["--worktree"]].concat()).exits(2).complains("stranded");
    project.run(&agent, &[&ONLY_EDIT[..], &["--max-iterations", "1"]].concat()).exits(3);
    project.commit();
    project.run(&agent, &["--completion", "commit"]).exits(0);
    assert_eq!(project.landed(), ["Write file 2"]);
}

#[test]
fn an_agent_that_throws_away_uncommitted_edits_lands_without_taking_them() {
    let project = dirty(2);
    let worker = format!(
        "git reset -q --hard; git clean -qfd; mkdir node_modules; echo x > node_modules/m; echo K=v > .env; {HONEST}"
    );
    project.run(&project.agent(&worker, PASS), &ONLY_EDIT).exits(0).says("put back");
    assert_still_dirty(&project);
    assert!(["t1.txt", "t2.txt", ".env", "node_modules/m"].into_iter().all(|path| project.has(path)));
    assert_eq!(project.git("ls-tree --name-only refs/ralph/prd/landed .env node_modules"), "");
}
