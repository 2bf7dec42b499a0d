//! `ralph sync`, and the activity log that need not be kept.

use super::*;

/// Commits on `main` without touching the checkout.
fn on_main(project: &Project, script: &str) {
    project.sh(&format!(
        "git worktree add -q ../main main && cd ../main && {script} && git add -A && git commit -qm 'On main' && git worktree remove ."
    ));
}

#[test]
fn ticks_and_the_log_never_conflict_and_open_tasks_wait() {
    let project = Project::new(&[("prd.md", "- [ ] One\n- [ ] Two\n- [ ] Three\n")]);
    project.run(&project.agent(HONEST, PASS), &["--max-iterations", "2"]).exits(3);
    on_main(&project, "sed -i -e '1a - [ ] New' -e 's/Three/Three, reworded/' prd.md && echo '# Theirs' > activity.md");
    project.ralph(&["status"]).says("behind   main by 1 commit, which `ralph sync prd` merges in");

    project.ralph(&["sync"]).exits(0).says("up to date with main").says("Next: `ralph resume prd`");
    assert_eq!(project.read("prd.md"), "- [x] One\n- [ ] New\n- [x] Two\n- [ ] Three, reworded\n");
    assert!(project.read("activity.md").contains("# Theirs") && project.read("activity.md").contains("2: Two"));
    assert_eq!((project.calls().len(), progress(&project)), (4, "paused 2/4".into()));
    assert_eq!((&project.status()["behind"], &shown(&project, "3")["grade"]), (&Value::Null, &json!("judged")));
}

#[test]
fn a_conflict_and_a_check_that_the_merge_broke_become_repairs() {
    for mode in MODES {
        let project = Project::with_tasks(2);
        let worker =
            format!("case $RALPH_TASK_ID in conflict) echo both > t1.txt;; repair) rm broken;; *) {HONEST};; esac");
        let flags = [mode, &["--check", "test ! -f broken", "--max-iterations", "1"]].concat();
        project.run(&project.agent(&worker, PASS), &flags).exits(3);
        let on_main = |script| match mode {
            ["--worktree"] => drop(project.sh(&format!("{script}; git add -A; git commit -qm 'On main'"))),
            _ => on_main(&project, script),
        };
        for script in ["echo theirs > t1.txt", "touch broken"] {
            on_main(script);
            project.ralph(&["sync"]).exits(0);
            project.git("merge-base --is-ancestor main ralph/prd");
        }
        assert_eq!(
            project.sh("git show ralph/prd:t1.txt; git ls-tree --name-only ralph/prd broken"),
            "both",
            "{mode:?}"
        );
        assert_eq!(progress(&project), "paused 1/2");
    }
}

#[test]
fn a_conflict_that_cannot_be_resolved_leaves_the_branch_as_it_was() {
    let project = finished(1, &[]);
    on_main(&project, "echo theirs > t1.txt");
    project
        .ralph(&["sync", "--agent", &project.agent("echo 'BLOCKED: too hard'", PASS)])
        .exits(1)
        .says("could not be mended");
    assert_eq!((project.read("t1.txt"), project.git("log --merges --oneline")), ("done\n".into(), String::new()));
    project.ralph(&["status"]).says("behind   main");
}

#[test]
fn a_running_loop_merges_what_the_remote_has_and_goes_on() {
    let project = Project::with_tasks(3);
    project.sh("git clone -q --bare . ../origin && git remote add origin ../origin && git fetch -q");
    start_held(&project, "", &[]);
    project.sh("git clone -q ../origin ../other && cd ../other && touch new.txt && git add . && git commit -qm New && git push -q");
    project.ralph(&["sync"]).exits(0).says("after the attempts in flight");
    release(&project);
    let subjects = project.git("log --reverse --first-parent --format=%s main..");
    assert_eq!(subjects, "Write file 1\nWrite file 2\nMerge origin/main\nWrite file 3");
}

#[test]
fn with_no_activity_log_no_commit_has_one() {
    let project = Project::with_tasks(2);
    let agent = project.agent(&format!("[ $RALPH_ATTEMPT = 1 ] || {{ {HONEST}; }}"), PASS);
    project.run(&agent, &["--no-activity-log"]).exits(0);
    project.ralph(&["undo", "t1"]).exits(0);
    assert_eq!(project.sh("git log --all --oneline -- activity.md; git status --porcelain"), "");
    assert!(!project.note("worker-t1-1").contains("activity"));
}

#[test]
fn an_answer_about_a_conflict_has_the_merge_made_again() {
    let project = Project::with_tasks(1);
    let conflict = r#"grep -q "Keep both" $PROMPT && echo both > t1.txt || echo 'QUESTION: Whose?'"#;
    let worker = format!("case $RALPH_TASK_ID in conflict*) {conflict};; *) {HONEST};; esac");
    project.run(&project.agent(&worker, PASS), &[]).exits(0);
    on_main(&project, "echo theirs > t1.txt");
    project.ralph(&["sync"]).exits(1).says("ralph answer");
    project.ralph(&["answer", "conflict", "Keep both"]).exits(0);
    assert_eq!(progress(&project), "paused 1/1");
    project.ralph(&["resume"]).exits(0);
    project.git("merge-base --is-ancestor main ralph/prd");
    assert_eq!(project.read("t1.txt"), "both\n");
}

#[test]
fn no_task_is_tried_on_a_merge_that_could_not_be_mended() {
    let project = Project::with_tasks(2);
    let flags = ["--check", "test ! -f broken", "--max-iterations", "1", "--max-attempts", "1"];
    project.run(&project.agent(HONEST, PASS), &flags).exits(3);
    on_main(&project, "touch broken");
    project.ralph(&["sync"]).exits(1).says("Next: mend the cause");
    project.ralph(&["resume"]).exits(1).says("waiting  t2");
    assert!(!project.calls().iter().any(|call| call.contains("t2")));
}

#[test]
fn beside_uncommitted_work_a_merge_is_made_only_if_it_needs_no_repair() {
    let project = finished(1, &["--check", "test ! -f broken"]);
    project.sh("echo mine >> app.sh");
    on_main(
        &project,
        "touch new.txt; sed -i 's/\"userStories\": \\[/&{\"id\": \"t0\", \"title\": \"New\"},/' prd.json",
    );
    project.ralph(&["sync"]).exits(0).says("up to date with main");
    assert_eq!((files(&project), progress(&project)), ("new.txt t1.txt".into(), "paused 1/2".into()));
    for (script, why) in [("touch broken", "it breaks `test ! -f broken`"), ("echo x > t1.txt", "conflicts in t1.txt")]
    {
        on_main(&project, script);
        project.ralph(&["sync"]).exits(2).complains(why);
    }
    assert_eq!(project.git("status --porcelain"), "M app.sh");
}
