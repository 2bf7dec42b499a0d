//! Nothing of the user's is lost: edits, untracked files, stashes and branches.

use crate::support::{HONEST, PASS, Project};

#[test]
fn an_uncommitted_edit_stops_the_run_untouched() {
    let project = Project::with_tasks(1);
    project.write("app.sh", "mine\n");
    project.run(&project.agent(HONEST, PASS), &[]).exits(2).complains("app.sh").complains("--worktree");
    assert_eq!((project.read("app.sh"), project.git("branch --show-current")), ("mine\n".into(), "main".into()));
    assert!(project.calls().is_empty());
}

#[test]
fn edits_to_the_prompt_and_settings_are_allowed_and_never_committed() {
    let project = Project::with_tasks(2);
    project.sh("echo old > prompt.md; echo > ralph.toml; git add -A; git commit -qm more; echo new > prompt.md");
    project.run(&project.agent(&format!("git checkout -q .; {HONEST}"), PASS), &[]).exits(0);
    assert_eq!((project.read("prompt.md"), project.git("show HEAD:prompt.md")), ("new\n".into(), "old".into()));
    assert!(project.note("worker-t2-1").starts_with("new\n"));
}

#[test]
fn a_stash_and_an_untracked_file_survive_a_rollback() {
    let project = Project::with_tasks(1);
    project.sh("echo stashed > app.sh; git stash -q; mkdir mine; echo private > mine/notes.txt");
    let stash = project.git("stash list --format='%H %gs'");
    let worker = "echo $RALPH_ATTEMPT > junk; echo broken > app.sh; git add -A; git commit -qm wip";
    project.run(&project.agent(worker, PASS), &[]).exits(1);

    assert_eq!(project.git("stash list --format='%H %gs'"), stash);
    assert_eq!((project.read("mine/notes.txt"), project.read("app.sh")), ("private\n".into(), "echo app\n".into()));
    assert_eq!(project.git("status --porcelain"), "?? mine/");
    assert_eq!(project.git("log --all --format=%h -- mine"), "");
}

#[test]
fn what_the_agent_cleans_away_or_drops_comes_back() {
    let project = Project::with_tasks(1);
    project.sh("echo stashed > app.sh; git stash -q; git branch keep; echo private > notes.txt");
    let refs = project.git("rev-parse keep main stash");
    let worker = format!(
        "git clean -fdq; git stash clear; git branch -qD keep; {HONEST}; git add -A; git commit -qm x; git branch -f main"
    );
    project.run(&project.agent(&worker, PASS), &[]).exits(0);
    assert_eq!((project.read("notes.txt"), project.git("rev-parse keep main stash")), ("private\n".into(), refs));
}

#[test]
fn an_untracked_file_that_the_agent_changes_can_be_had_back() {
    let project = Project::with_tasks(1);
    project.write("draft", "mine\n");
    project.run(&project.agent("echo theirs $RALPH_ATTEMPT > draft", PASS), &[]).exits(1);
    assert_eq!(project.read("draft"), "mine\n");

    project.ralph(&["retry"]).exits(0);
    project
        .run(&project.agent(&format!("echo theirs > draft; {HONEST}"), PASS), &[])
        .exits(0)
        .says("your uncommitted draft");
    assert_eq!(project.git("show HEAD:draft"), "theirs");
    assert_eq!(project.git("show $(git for-each-ref --format='%(refname)' 'refs/ralph/*/your-files*'):draft"), "mine");
}

#[test]
fn a_file_stays_the_users_when_the_agent_stops_ignoring_it() {
    let project = Project::with_tasks(2);
    project.sh("echo local.conf > .gitignore; git add -A; git commit -qm ignore; echo mine > local.conf");
    project
        .run(&project.agent(&format!("rm -f .gitignore; [ $RALPH_TASK_ID = t2 ] || {{ {HONEST}; }}"), PASS), &[])
        .exits(1);
    assert_eq!(project.read("local.conf"), "mine\n");
    assert_eq!(project.git("log --all --format=%h -- local.conf"), "");
}

#[test]
fn an_agents_own_branch_is_folded_into_the_tasks_commit() {
    let project = Project::with_tasks(2);
    let worker = format!(
        "git switch -qc mine || exit 1; {HONEST}; git add -A; git commit -qm one; git commit -q --allow-empty -m two"
    );
    project.run(&project.agent(&worker, PASS), &[]).exits(0);
    assert_eq!(project.landed(), ["Write file 1", "Write file 2"]);
    assert_eq!(project.git("branch --format='%(refname:short)'"), "main\nralph-state/ralph/prd\nralph/prd");
}

#[test]
fn when_head_moves_to_an_existing_branch_the_loop_pauses_and_touches_nothing() {
    let project = Project::with_tasks(2);
    project.git("branch other");
    let worker = format!("if [ $RALPH_TASK_ID.$RALPH_ATTEMPT = t2.1 ]; then git switch -q other; else {HONEST}; fi");
    let agent = project.agent(&worker, PASS);
    project.run(&agent, &[]).exits(2).complains("git switch ralph/prd");
    assert_eq!(
        (project.git("branch --show-current"), project.git("status --porcelain")),
        ("other".into(), String::new())
    );
    project.run(&agent, &[]).exits(2);

    project.sh("git switch -q ralph/prd; echo mine > later.txt");
    project.run(&agent, &[]).exits(0);
    assert_eq!(project.git("rev-parse other"), project.git("rev-parse main"));
    assert_eq!(project.git("status --porcelain"), "?? later.txt");
}

#[test]
fn what_a_check_writes_is_undone() {
    let project = Project::with_tasks(1);
    project
        .run(&project.agent(HONEST, PASS), &["--check", "echo x >> app.sh; mkdir -p out; date > out/report"])
        .exits(0);
    assert_eq!(project.git("diff --name-only main HEAD"), "activity.md\nprd.json\nt1.txt");
    assert_eq!(project.git("status --porcelain"), "");
}

#[test]
fn after_a_clean_stop_edits_are_the_users_and_those_to_the_plan_hold() {
    let project = Project::with_tasks(2);
    let agent = project.agent(&format!("echo $RALPH_ATTEMPT >> half; [ $RALPH_ATTEMPT = 1 ] || {{ {HONEST}; }}"), PASS);
    project.run(&agent, &["--max-iterations", "1"]).exits(3);

    for file in ["app.sh", "half"] {
        let before = project.read(file);
        project.write(file, "mine\n");
        project.run(&agent, &[]).exits(2).complains(file);
        assert_eq!(project.read(file), "mine\n");
        project.write(file, &before);
    }
    project.write("notes.txt", "mine\n");
    project.write("prd.json", &project.read("prd.json").replace("Write file 2", "Reworded"));
    project.run(&agent, &[]).exits(0);
    assert_eq!(project.landed(), ["Write file 1", "Reworded"]);
    assert_eq!(
        (project.git("show HEAD~1:half"), project.git("status --porcelain")),
        ("1\n2".into(), "?? notes.txt".into())
    );
}

#[test]
fn odd_file_names_modes_and_links_land_and_roll_back() {
    let project = Project::with_tasks(2);
    let worker = format!(
        "if [ $RALPH_TASK_ID = t1 ]; then {HONEST}; touch -- '-a b' 'é*' \"$(printf 'x\\ny')\"; ln -s app.sh link; chmod +x app.sh
         else rm -rf app.sh link; mkdir app.sh; touch app.sh/$RALPH_ATTEMPT; fi"
    );
    project.run(&project.agent(&worker, PASS), &[]).exits(1);
    assert_eq!(project.git("ls-files --format='%(objectmode)' app.sh link"), "100755\n120000");
    assert_eq!((project.git("ls-files").lines().count(), project.git("status --porcelain")), (8, String::new()));
}

#[test]
fn files_that_the_user_hid_from_git_are_neither_overlooked_nor_lost() {
    let project = Project::with_tasks(1);
    project.sh("echo default > local.conf; git add -A; git commit -qm conf; echo mine > local.conf");
    project.sh("git update-index --skip-worktree local.conf; git update-index --assume-unchanged app.sh");
    project.run(&project.agent(&format!("echo fixed > app.sh; echo junk > local.conf; {HONEST}"), PASS), &[]).exits(0);

    assert_eq!(project.git("show HEAD:app.sh HEAD:local.conf"), "fixed\ndefault");
    assert_eq!(project.read("local.conf"), "mine\n");
    assert_eq!(project.git("ls-files -v app.sh local.conf"), "h app.sh\nS local.conf");
}

#[test]
fn a_new_repository_that_is_rolled_back_is_kept_and_the_user_is_told_where() {
    let project = Project::with_tasks(1);
    let ran = project.run(&project.agent("git init -q app; echo work > app/x", PASS), &[]).exits(1);
    assert!(!project.has("app"));
    project.sh(ran.stdout.lines().find_map(|line| line.split_once("to bring it back: ")).unwrap().1);
    assert_eq!(project.read("app/x"), "work\n");
}

#[test]
fn a_secret_in_blocked_work_is_kept_but_reaches_no_ref() {
    let project = Project::with_tasks(1);
    project
        .run(&project.agent("echo KEY=1 > .env; touch half", PASS), &[])
        .exits(1)
        .says(".env, which is a secret and stays out of git");
    assert_eq!(project.git("log --all --format= --name-only -- .env half | sort -u"), "half");
}

#[test]
fn the_agent_may_add_to_the_logs_but_not_take_from_them() {
    let project = Project::with_tasks(2);
    project.write("progress.txt", "mine\n");
    let worker = format!(
        "[ $RALPH_TASK_ID = t1 ] && git clean -fdq || {{ echo learnt >> progress.txt; : > activity.md; }}; {HONEST}"
    );
    project.run(&project.agent(&worker, PASS), &[]).exits(0);
    assert_eq!(project.git("show HEAD:progress.txt"), "mine\nlearnt");
    assert_eq!(project.read("activity.md").matches("Done on").count(), 2);
}
