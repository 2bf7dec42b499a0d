//! `ralph undo`, `redo` and `accept`.

use super::*;
use std::process::Stdio;

fn verified(project: &Project) -> Vec<String> {
    let report = project.ralph(&["verify", "--json"]).exits(0).json();
    report["tasks"].as_array().unwrap().iter().map(|task| task["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_undo_adds_a_revert_and_leaves_the_users_work_alone() {
    let project = finished(3, &[]);
    let before = project.git("rev-parse HEAD");
    project.sh("echo mine >> app.sh; echo idea > idea; git add idea; sed -i 's/Write file 3/& well/' prd.json; echo edit >> t1.txt");
    project.ralph(&["undo", "t1"]).exits(2).complains("uncommitted changes to t1.txt are in the way");
    project.git("checkout t1.txt");
    project.ralph(&["undo", "t1"]).exits(0).says("Took out and skipped t1");

    assert_eq!(project.git("log -1 --format=%P/%s"), format!("{before}/Revert \"Write file 1\""));
    assert_eq!(project.git("status --porcelain"), "M app.sh\nA  idea\n M prd.json");
    assert!(!project.has("t1.txt") && project.read("prd.json").contains("Write file 3 well"));
    assert_eq!(project.ralph(&["tasks", "--json"]).json()[0]["skipped"], true);
    assert_eq!((progress(&project), verified(&project)), ("completed 2/2".into(), vec!["t2".to_owned(), "t3".into()]));
    project.ralph(&["undo", "t1"]).exits(2).complains("undone already");
}

#[test]
fn a_redo_gives_the_next_attempt_the_comment_and_the_rejected_diff() {
    for mode in MODES {
        let project = finished(2, mode);
        project.ralph(&["redo", "t1", "Say more than done"]).exits(0).says("Next: `ralph resume prd`");
        assert_eq!((progress(&project), files(&project)), ("paused 1/2".into(), "t2.txt".into()), "{mode:?}");
        assert_eq!(project.git("status --porcelain"), "");
        project.ralph(&["resume"]).exits(0);
        let prompt = project.note("worker-t1-2");
        assert!(
            prompt.contains("Say more than done") && prompt.contains("+done") && !prompt.contains("b/prd.json"),
            "{prompt}"
        );
        project.git("switch -q ralph/prd");
        assert_eq!(verified(&project), ["t2", "t1"]);
    }
}

#[test]
fn tasks_that_depend_conflict_or_break_are_named_and_go_only_with_cascade() {
    let task = |id: &str, check: &str| json!({"id": id, "title": format!("Do {id}"), "check": check});
    let mut depends = task("depends", "test -f depends.txt");
    depends["dependsOn"] = json!(["t1"]);
    let project = Project::with_plan(vec![
        task("t1", "test -f t1.txt"),
        task("apart", "test -f apart.txt"),
        task("conflicts", "grep -q more t1.txt"),
        depends,
        task("breaks", "test -f breaks.txt -a -f t1.txt"),
    ]);
    let worker = format!("[ $RALPH_TASK_ID = conflicts ] && echo more >> t1.txt && exit; {HONEST}");
    project.run(&project.agent(&worker, PASS), &[]).exits(0);
    let before = project.git("rev-parse HEAD");

    let refused = project.ralph(&["undo", "t1"]).exits(2).complains("depends: Do depends (depends on t1)");
    refused.complains("conflicts: Do conflicts (changed the same lines of t1.txt)").complains("--cascade");
    assert_eq!((project.git("rev-parse HEAD"), progress(&project)), (before, "completed 5/5".into()));
    project.ralph(&["redo", "t1", "--cascade"]).exits(0).says("t1, depends, conflicts, breaks");
    assert_eq!((files(&project), project.ticked()), ("apart.txt".into(), vec!["apart".to_owned()]));
}

#[test]
fn the_task_whose_tests_need_the_undone_code_is_found_with_a_real_runner() {
    needs!("pytest");
    let plan = "- [ ] Add double\n- [ ] Add a readme\n- [ ] Add quadruple\n- [ ] Add a licence\n";
    let files = [
        ("prd.md", plan),
        ("test_0.py", "import settings\n\ndef test_0():\n    pass\n"),
        (".gitignore", "settings.py\n.pytest_cache\n"),
    ];
    let project = Project::new(&files).with_runners();
    project.write("settings.py", "");
    let worker = r#"case $RALPH_TASK_ID in
        1) printf 'def double(n):\n    return 2 * n\n' > double.py;;
        3) printf 'from double import double\n\ndef test_4():\n    assert double(double(1)) == 4\n' > test_4.py;;
        *) touch $RALPH_TASK_ID.md;;
    esac"#;
    project.run(&project.agent(worker, PASS), &["--check", "pytest -q", "--probe", "0"]).exits(0);
    project.ralph(&["undo", "1"]).exits(2).complains("3: Add quadruple (makes `pytest -q` fail without it)");
    project.ralph(&["undo", "1", "--cascade"]).exits(0);
    assert_eq!(
        project.read("prd.md"),
        "- [-] Add double\n- [x] Add a readme\n- [-] Add quadruple\n- [x] Add a licence\n"
    );
    project.sh("pytest -q");
}

#[test]
fn a_persons_commit_is_never_taken_out() {
    let project = finished(1, &[]);
    project.write("t1.txt", "mine\n");
    project.commit();
    project.ralph(&["undo", "t1", "--cascade"]).exits(2).complains("\"By the user\" changed the same lines of t1.txt");
}

#[test]
fn a_check_that_only_the_task_made_pass_does_not_keep_it_in() {
    let project = Project::with_plan(vec![json!({"id": "t1", "title": "Make it green"})]);
    project.run(&project.agent(HONEST, PASS), &["--check", "test -f t1.txt"]).exits(0);
    project.ralph(&["redo", "t1", "Not like that"]).exits(0).complains("fails again, as it did before");
    project.ralph(&["resume"]).exits(0);
    assert_eq!(files(&project), "t1.txt");
}

#[test]
fn a_running_loop_redoes_a_task_between_its_attempts() {
    for mode in MODES {
        let project = Project::with_tasks(2);
        start_held(&project, "", mode);
        wait_until("the first task lands", || project.status()["tasks_done"] == 1);
        let redo = project.ralph_command(&["redo", "t1", "Once more"]).stdout(Stdio::piped()).spawn().unwrap();
        let requests = "python3 -c \"import sqlite3; print(len(sqlite3.connect('.git/ralph/journal.db').execute('SELECT 1 FROM requests').fetchall()))\"";
        wait_until("the loop has been asked", || project.sh(requests) == "1");
        release(&project);
        Ran::from(redo.wait_with_output().unwrap()).exits(0);
        let subjects = project.git("log --reverse --format=%s main..ralph/prd");
        assert_eq!(subjects, "Write file 1\nWrite file 2\nRevert \"Write file 1\"\nWrite file 1", "{mode:?}");
        assert_eq!((progress(&project), project.git("status --porcelain")), ("completed 2/2".into(), String::new()));
    }
}

#[test]
fn an_undo_that_is_killed_has_done_all_or_nothing() {
    for (step, left) in [("update-ref", "completed 2/2"), ("reset", "completed 1/1")] {
        let mut project = finished(2, &[]);
        let git = format!(
            "#!/bin/sh\ncase \" $* \" in *' {step} '*) rm $0; kill -9 $(cat $NOTES/pid); exit 1;; esac\nexec {} \"$@\"\n",
            project.sh("command -v git")
        );
        project.sh(&format!("mkdir $NOTES/bin; cat > $NOTES/bin/git <<'END'\n{git}END\nchmod +x $NOTES/bin/git"));
        project.env.push(("PATH", project.sh("echo $NOTES/bin:$PATH").into()));
        project.sh(&format!("! sh -c 'echo $$ > $NOTES/pid; exec \"$0\" undo t1' '{}'", env!("CARGO_BIN_EXE_ralph")));

        assert_eq!((progress(&project), project.git("status --porcelain")), (left.into(), String::new()), "{step}");
        project.ralph(&["undo", "t1"]).exits(if step == "reset" { 2 } else { 0 });
        project.ralph(&["resume", "prd"]).exits(0);
        assert_eq!(project.landed(), ["Write file 1", "Write file 2", "Revert \"Write file 1\""]);
    }
}

#[test]
fn accepting_ticks_what_waited_for_a_person_and_moves_a_task_down_the_list() {
    let project = Project::new(&[("prd.md", "- [ ] Look good\n- [ ] Work\n- [ ] Work too\n")]);
    let judge = format!(
        r#"if [ $RALPH_TASK_ID = 1 ]; then echo '{{"done": true, "unverifiable": true, "reason": "needs eyes"}}'; else {PASS}; fi"#
    );
    project.run(&project.agent(HONEST, &judge), &[]).exits(1).says("`ralph accept --name prd 1`");
    let order = || project.sh(&format!("'{}' show | grep -o ' [123]:' | xargs", env!("CARGO_BIN_EXE_ralph")));
    assert_eq!(order(), "1: 2: 3:");

    project.ralph(&["accept", "1"]).exits(0).says("Accepted and ticked 1");
    project.ralph(&["accept", "2"]).exits(0);
    assert_eq!((order(), progress(&project)), ("3: 1: 2:".into(), "completed 3/3".into()));
    assert_eq!((project.ticked().len(), project.git("status --porcelain")), (3, String::new()));
    assert_eq!(project.ralph(&["verify", "--json"]).json()["tasks"][0]["needs_person"], false);
}

#[test]
fn a_folder_of_the_users_in_the_way_is_found_before_the_branch_moves() {
    let project = Project::with_tasks(1);
    project.sh("echo old > data; git add data; git commit -qm Data");
    project.run(&project.agent(&format!("rm data; {HONEST}"), PASS), &[]).exits(0);
    project.sh("mkdir data; touch data/mine");
    project.ralph(&["undo", "t1"]).exits(2).complains("data");
    assert_eq!((files(&project), project.git("status --porcelain")), ("t1.txt".into(), "?? data/".into()));
}

#[test]
fn after_an_undo_the_final_check_has_yet_to_pass() {
    let project = finished(2, &["--final-check", "test -f t2.txt"]);
    project.ralph(&["undo", "t1"]).exits(0).says("Next: `ralph resume prd`");
    project.ralph(&["status"]).says("only the last checks are left to run");
    project.ralph(&["resume"]).exits(0);
}

#[test]
fn an_undo_waits_for_another_that_is_still_checking() {
    let check = "[ ! -f ~/../notes/slow ] || sleep 6";
    let project = finished(3, &["--check", check, "--sandbox", "off"]);
    project.sh("touch $NOTES/slow");
    let mut first = project.ralph_command(&["undo", "t1"]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the first has the loop", || project.status()["status"] == "running");
    project.sh("rm $NOTES/slow");
    project.ralph(&["undo", "t2"]).exits(0).says("Took out and skipped t2");
    assert!(first.wait().unwrap().success());
    assert_eq!(files(&project), "t3.txt");
}
