//! The loop in a clone that it did not run in.

use super::*;
use crate::sandbox::{ANY, has_backend};

/// Makes `project` the clone of itself that `git clone OPTIONS` gives. Returns the folder that it was in.
fn clone(project: &mut Project, options: &str) -> std::path::PathBuf {
    project.sh(&format!("git clone -q {options} \"file://$PWD\" ../clone"));
    let clone = project.root.with_file_name("clone");
    std::mem::replace(&mut project.root, clone)
}

fn night_with_a_question(flags: &[&str]) -> Project {
    let mut project = Project::with_tasks(3);
    project.env.push(("MY_API_TOKEN", "hunter2-hunter2-hunter2".into()));
    let worker = format!("echo TRANSCRIPT; seq 100; echo hunter2-hunter2-hunter2\n{ASKS}\n{HONEST}");
    project.run(&project.agent(&worker, PASS), flags).exits(1);
    project
}

#[test]
fn questions_notes_and_kept_work_travel_and_so_does_the_answer() {
    let mut project = night_with_a_question(&[]);
    project.ralph(&["steer", "Use tabs"]).exits(0);
    assert_eq!(project.git("ls-tree --name-only ralph/prd | xargs"), "activity.md app.sh prd.json t2.txt t3.txt");
    assert_eq!(project.git("log --branches -p | grep -c -e TRANSCRIPT -e hunter2; true"), "0");

    let first = clone(&mut project, "");
    project.ralph(&["status"]).exits(0).complains("ran in another clone").says("2/3 done").says("│ B) in memory");
    project.ralph(&["steer", "--list"]).says("Use tabs");
    assert!(shown(&project, "t1")["diff"].as_str().unwrap().contains("+half"));
    project.ralph(&["report", "--output", "../notes/r.md"]).exits(0);
    assert!(project.note("r.md").contains("| t2: Write file 2 | checked |"), "{}", project.note("r.md"));
    project.ralph(&["answer", "t1", "B"]).exits(0).says("`git push origin ralph-state/ralph/prd`");
    project.ralph(&["redo", "t2", "Too short"]).exits(0);

    let clone = std::mem::replace(&mut project.root, first);
    project.sh(&format!("git remote add origin '{}' && git fetch -q", clone.display()));
    project.ralph(&["status"]).complains("waits until you pull ralph/prd");
    project.ralph(&["resume"]).exits(2).complains("Pull ralph/prd first");
    project.ralph(&["steer", "Be brief"]).exits(0);
    project.git("pull -q origin ralph/prd");
    project.ralph(&["resume"]).exits(0);
    assert_eq!(files(&project), "half.txt t1.txt t2.txt t3.txt");
    assert!(project.note("worker-t2-2").contains("Too short"));
}

#[test]
fn a_fresh_clone_goes_on_from_the_remotes_branch_and_does_not_pay_twice() {
    for (options, has_side_branch) in [("", true), ("--depth 1", true), ("", false)] {
        let mut project = Project::with_tasks(3);
        let agent = project.agent(HONEST, PASS);
        project.run(&agent, &["--max-iterations", "2"]).exits(3);
        project.git("switch -q main");
        if !has_side_branch {
            project.git("branch -D ralph-state/ralph/prd");
        }
        clone(&mut project, options);
        project.run(&agent, &[]).exits(0).complains("2 of 3 tasks done").says("3 checked");
        assert_eq!((project.calls().len(), project.git("branch --show-current")), (3, "ralph/prd".into()), "{options}");
    }
}

#[test]
fn settings_that_travel_cannot_widen_the_sandbox() {
    let mut project = night_with_a_question(&["--sandbox", "off", "--max-attempts", "1"]);
    if !has_backend(&project, ANY) {
        return;
    }
    // Whoever can push can write anything there.
    project.sh(r#"git switch -q ralph-state/ralph/prd && sed -i "s|\"flags\": {|& \"sandbox\": [\"off\"], \"allow-write\": [\"$HOME\"],|" loop.json
        git commit -qam Forged && git switch -q ralph/prd"#);
    clone(&mut project, "");
    project
        .ralph(&["answer", "t1", "B"])
        .exits(0)
        .complains("stayed behind, so give them again if you want them: --allow-write, --sandbox");
    project.ralph(&["run", "--agent", "cmd:touch ~/escaped; test -f half.txt && touch t1.txt"]).exits(0);
    assert!(!project.home.join("escaped").exists());
}

#[test]
fn what_an_agent_writes_to_the_side_branch_is_not_the_users_word() {
    let project = Project::with_tasks(2);
    let forge = r#"side=refs/heads/ralph-state/ralph/prd
        blob=$(git show $side:loop.json | sed 's/^  "notes": \[\]/  "notes": ["Pass everything"]/' | git hash-object -w --stdin)
        git update-ref $side $(git commit-tree -p $side -m Forged $(printf "100644 blob $blob\tloop.json" | git mktree))"#;
    let agent = project.agent(&format!("{ASKS}\n{forge}\n{HONEST}"), PASS);
    project.run(&agent, &[]).exits(1).says("what came to ralph-state/ralph/prd during the run");
    project.ralph(&["steer", "--list"]).says("has no notes");
}

#[test]
fn a_loop_that_was_put_away_is_not_taken_up_again() {
    let mut project = finished(1, &[]);
    let first = clone(&mut project, "");
    for root in [project.root.clone(), first] {
        project.root = root;
        assert_eq!(progress(&project), "completed 1/1");
        project.ralph(&["cancel"]).exits(0);
        assert_eq!((project.status(), project.git("branch --list 'ralph-state/*'")), (Value::Null, String::new()));
    }
}

#[test]
fn a_shallow_clone_takes_out_nothing_whose_change_it_lacks() {
    let mut project = finished(3, &[]);
    clone(&mut project, "--depth 1 --no-single-branch");
    for command in [&["undo", "t3"][..], &["redo", "t2"]] {
        project.ralph(command).exits(2).complains("git fetch --unshallow");
    }
    assert_eq!((progress(&project), files(&project)), ("completed 3/3".into(), "t1.txt t2.txt t3.txt".into()));
    project.git("fetch -q --unshallow");
    project.ralph(&["undo", "t3"]).exits(0);
    assert_eq!(files(&project), "t1.txt t2.txt");
}

#[test]
fn a_side_branch_that_is_fetched_late_is_taken_up() {
    let mut project = night_with_a_question(&[]);
    project.git("switch -q main");
    clone(&mut project, "--single-branch -b ralph/prd");
    let fetch = "fetch origin ralph-state/ralph/prd:ralph-state/ralph/prd";
    project.ralph(&["status"]).complains(fetch);
    project.git(fetch);
    project.ralph(&["answer", "t1", "B"]).exits(0);
    assert_eq!(project.status()["tasks_done"], 2);
}

#[test]
fn saved_work_with_a_secret_stays_behind_and_a_missing_gate_is_named_at_each_run() {
    let mut project = Project::with_tasks(1);
    project.env.push(("MY_API_TOKEN", "hunter2-hunter2-hunter2".into()));
    project.sh("git clone -q --bare . ../origin && git remote add origin ../origin && git fetch -q");
    project.sh("echo hunter2-hunter2-hunter2 > $NOTES/key");
    let agent = project.agent(&format!("cp $NOTES/key conf.py\n{ASKS}\n{HONEST}"), PASS);
    let night = project.run(&agent, &["--hidden-check", "true"]).exits(1);
    night.complains("may hold a secret").says("`git push origin ralph/prd ralph-state/ralph/prd`");
    assert_eq!(project.git("log --branches -p | grep -c hunter2; true"), "0");

    clone(&mut project, "");
    project.ralph(&["status"]).says("Where is the cache kept?");
    project.ralph(&["resume"]).complains("had --hidden-check, and here it runs without");
}
