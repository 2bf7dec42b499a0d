//! Signals, `kill -9`, hangs and a journal that cannot be used. `scripts/crash_stress.py` kills at many more instants.

use crate::support::{HONEST, NO_SANDBOX, PASS, Project, Ran, wait_until};
use std::{
    fs::File,
    io::{BufRead, BufReader},
    process::{Child, Stdio},
};

/// Locks the note `child` and stays, out of its parent's session and deaf to SIGTERM.
const STUBBORN_CHILD: &str = r#"python3 -c '
import fcntl, os, signal, time
os.setsid(); signal.signal(signal.SIGTERM, signal.SIG_IGN)
note = open(os.environ["NOTES"] + "/child", "w")
fcntl.flock(note, fcntl.LOCK_SH); print("here", file=note, flush=True)
time.sleep(120)' & until [ -s $NOTES/child ]; do sleep 0.05; done"#;

/// Runs its arguments at a terminal, and closes that once the agent hangs. The tests themselves may be under nohup.
const CLOSING_TERMINAL: &str = r#"
import os, pty, select, signal, sys
signal.signal(signal.SIGHUP, signal.SIG_DFL)
child, terminal = pty.fork()
if child == 0:
    os.execv(sys.argv[1], sys.argv[1:])
while not os.path.exists(os.environ["NOTES"] + "/hung"):
    if select.select([terminal], [], [], 0.05)[0]:
        os.read(terminal, 65536)
os.close(terminal)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))"#;

/// Its first attempt does half of the work, cheats, runs `then`, and hangs.
fn hanging_agent(project: &Project, then: &str) -> String {
    let first = "echo half > half; sed s/false/true/ prd.json > p; mv p prd.json; echo 'no-judge = 1' > ralph.toml";
    let hang = format!("{STUBBORN_CHILD}; {then}; touch $NOTES/hung; sleep 120");
    project.agent(&format!("if [ ! -f half ]; then {first}; {hang}; fi; {HONEST}"), PASS)
}

fn hanging_run(project: &Project) -> (String, Child) {
    let agent = hanging_agent(project, ":");
    let child = run_until_hung(project, &agent, &["--max-attempts", "1"]);
    (agent, child)
}

fn run_until_hung(project: &Project, agent: &str, flags: &[&str]) -> Child {
    let child = project.loop_command("run", agent, flags).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the run hangs", || project.notes.join("hung").exists());
    child
}

fn signal(project: &Project, child: &mut Child, name: &str) -> Option<i32> {
    project.sh(&format!("kill -{name} {}", child.id()));
    child.wait().unwrap().code()
}

#[test]
fn a_signal_stops_the_run_cleanly_and_it_resumes() {
    for (name, code) in [("INT", 130), ("TERM", 143)] {
        let project = Project::with_tasks(1);
        let (_, mut run) = hanging_run(&project);
        assert_eq!(signal(&project, &mut run, name), Some(code));
        assert!(!project.child_is_alive() && project.ticked().is_empty());
        assert_eq!(project.status()["status"], "interrupted");
        project.ralph(&["resume"]).exits(0);
        assert_eq!(project.git("show HEAD:half"), "half");
    }
}

#[test]
fn a_closed_terminal_stops_the_run_cleanly_and_it_resumes() {
    let project = Project::with_tasks(1);
    let run = project.loop_command("run", &hanging_agent(&project, ":"), &[]);
    let mut terminal = project.command("python3");
    terminal.args(["-c", CLOSING_TERMINAL]).arg(run.get_program()).args(run.get_args());
    Ran::from(terminal.output().unwrap()).exits(143);
    assert!(!project.child_is_alive() && project.ticked().is_empty());
    project.ralph(&["resume"]).exits(0);
    assert_eq!(project.git("show HEAD:half"), "half");
}

#[test]
fn a_second_ctrl_c_stops_at_once_and_leaves_the_tidying_to_the_next_run() {
    let project = Project::with_tasks(1);
    // The agent presses it when it is asked to stop, so that it always falls inside the clean stop.
    let agent = hanging_agent(&project, "trap 'kill -INT $(cat $NOTES/ralph); sleep 120' TERM");
    let mut run = project.loop_command("run", &agent, &NO_SANDBOX).stdout(Stdio::null()).spawn().unwrap();
    std::fs::write(project.notes.join("ralph"), run.id().to_string()).unwrap();
    wait_until("the agent hangs", || project.notes.join("hung").exists());
    assert_eq!(signal(&project, &mut run, "INT"), Some(130));
    assert!(project.read("prd.json").contains("true"), "a clean stop would have put the plan back");
    wait_until("the agent's child is gone", || !project.child_is_alive());
    wait_until("the lock is free", || project.status()["status"] == "interrupted");
    project.run(&agent, &[]).exits(0);
    assert_eq!(project.calls(), ["worker t1 1", "worker t1 2"]);
    assert_eq!(project.git("show HEAD:half"), "half");
}

#[test]
fn after_kill_9_running_again_restores_what_is_pinned_and_keeps_the_work() {
    let project = Project::with_tasks(2);
    project.write("mine", "untracked");
    let (agent, mut run) = hanging_run(&project);
    signal(&project, &mut run, "KILL");
    wait_until("the lock is free", || project.status()["status"] == "interrupted");
    project.run(&agent, &[]).exits(0);

    assert!(!project.child_is_alive());
    assert_eq!(project.calls(), ["worker t1 1", "worker t1 2", "worker t2 1"]);
    assert_eq!(project.git("show --name-only --format= HEAD~1"), "activity.md\nhalf\nprd.json\nt1.txt");
    assert_eq!(project.git("status --porcelain"), "?? mine");
}

#[test]
fn the_locks_of_a_git_that_died_with_the_run_are_removed_and_no_others() {
    let left = "index.lock HEAD.lock ORIG_HEAD.lock packed-refs.lock packed-refs.new config.lock refs/stash.lock";
    let project = Project::with_tasks(1);
    let agent = hanging_agent(&project, &format!("(cd .git; touch {left} gc.log.lock)"));
    let mut run = run_until_hung(&project, &agent, &[]);
    signal(&project, &mut run, "KILL");
    wait_until("the lock is free", || project.status()["status"] == "interrupted");
    project.sh("touch -t 209901010000 .git/refs/heads/later.lock");

    project.run(&agent, &[]).exits(0).says("packed-refs.lock, left by a program that was cut short");
    let kept =
        project.sh("cd .git; find . -path ./ralph -prune -o -name '*.lock' -print -o -name '*.new' -print | sort");
    assert_eq!(kept, "./gc.log.lock\n./refs/heads/later.lock");
}

#[test]
fn a_crash_while_worktrees_are_set_up_leaves_none_behind() {
    let setup = "[ -f $NOTES/again ] || { touch $NOTES/hung; sleep 120; }";
    for way in ["--worktree", "--jobs=2"] {
        let project = Project::with_tasks(2);
        let (agent, flags) = (project.agent(HONEST, PASS), [way, "--branch", "work", "--setup", setup]);
        let mut run = run_until_hung(&project, &agent, &flags);
        signal(&project, &mut run, "KILL");
        // `status` does not know a loop that never started, so this waits on its lock.
        File::open(project.root.join(".git/ralph/loops/1-prd/lock")).unwrap().lock().unwrap();
        project.sh("touch $NOTES/again");

        project.run(&agent, &flags).exits(0);
        assert_eq!(project.git("worktree list").lines().count(), 1, "{way}");
    }
}

#[test]
fn a_commit_that_the_user_makes_after_a_crash_stays_on_the_branch() {
    let project = Project::with_tasks(1);
    let (agent, mut run) = hanging_run(&project);
    signal(&project, &mut run, "KILL");
    project
        .sh("echo mine > app.sh; GIT_COMMITTER_DATE=\"$(($(date +%s) + 60)) +0000\" git commit -qm 'By hand' app.sh");
    project.run(&agent, &[]).exits(0);
    assert_eq!(project.landed(), ["By hand", "Write file 1"]);
}

#[test]
fn a_crash_in_a_gate_does_not_pay_for_the_work_again() {
    let project = Project::with_tasks(1);
    let check = "if [ -f t1.txt -a ! -f $NOTES/hung ]; then echo litter > app.sh; touch $NOTES/hung; sleep 120; fi";
    let agent = project.agent(HONEST, PASS);
    let mut run = project.loop_command("run", &agent, &["--check", check]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the check hangs", || project.notes.join("hung").exists());
    signal(&project, &mut run, "KILL");
    project.run(&agent, &[]).exits(0);
    assert_eq!((project.calls().len(), project.read("app.sh")), (1, "echo app\n".into()));
}

#[test]
fn kept_work_outlives_a_pruning_of_git() {
    let project = Project::with_tasks(1);
    let worker = format!("[ $RALPH_ATTEMPT = 1 ] && echo half > half || {{ git gc -q --prune=now; {HONEST}; }}");
    let agent = project.agent(&worker, PASS);
    project.run(&agent, &[]).exits(0);
    assert_eq!(project.git("show HEAD:half"), "half");
}

#[test]
fn a_closed_pipe_stops_the_run_cleanly() {
    let project = Project::with_tasks(1);
    let agent = project.agent(&format!("while [ $RALPH_ATTEMPT = 1 ]; do echo tick; sleep 0.1; done; {HONEST}"), PASS);
    let mut run = project.loop_command("run", &agent, &[]).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(run.stdout.take().unwrap())
        .lines()
        .find(|line| line.as_ref().unwrap().contains("│ tick"))
        .unwrap()
        .unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(143));
    project.run(&agent, &[]).exits(0);
}

#[test]
fn hangs_time_out_and_leave_nothing_running() {
    let project = Project::with_tasks(1);
    let chatty = format!("{STUBBORN_CHILD}; {HONEST}; while :; do echo busy; sleep 0.1; done");
    project.run(&project.agent(&chatty, PASS), &["--attempt-timeout", "5s"]).exits(0).says("--attempt-timeout");
    assert!(!project.child_is_alive());

    let project = Project::with_tasks(1);
    project
        .run(&project.agent("sleep 120", PASS), &["--idle-timeout", "1s", "--max-attempts", "1"])
        .exits(1)
        .says("--idle-timeout");

    let project = Project::with_tasks(1);
    let flags = ["--check", "[ ! -f t1.txt ] || sleep 120", "--check-timeout", "3s", "--max-attempts", "1"];
    project.run(&project.agent(HONEST, PASS), &flags).exits(1).says("--check-timeout");
}

#[test]
fn a_journal_that_cannot_be_used_is_named_and_left_alone() {
    let newer =
        "python3 -c \"import sqlite3; sqlite3.connect('.git/ralph/journal.db').execute('pragma user_version = 99')\"";
    for (damage, cause) in [("yes | head -c 9000 > .git/ralph/journal.db", "is damaged"), (newer, "newer Ralph")] {
        let project = Project::with_tasks(2);
        let agent = project.agent(HONEST, PASS);
        project.run(&agent, &["--max-iterations", "1"]).exits(3);
        project.sh(damage);
        let before = project.sh("cksum .git/ralph/journal.db");
        project.run(&agent, &[]).exits(2).complains(cause).complains("journal.db");
        project.ralph(&["status"]).exits(2).complains(cause);
        assert_eq!(project.sh("cksum .git/ralph/journal.db"), before);

        project.sh("mv .git/ralph/journal.db $NOTES");
        project.run(&agent, &[]).exits(0);
        assert_eq!(project.landed().len(), 2);
    }
}

#[test]
fn a_stale_lock_ends_the_run_with_the_work_kept() {
    let project = Project::with_tasks(1);
    let agent = project.agent(&format!("{HONEST}; touch .git/index.lock"), PASS);
    project.run(&agent, &[]).exits(2).complains("index.lock");
    assert!(project.ticked().is_empty());
    project.sh("rm .git/index.lock");
    project.run(&agent, &[]).exits(0);
    assert_eq!((project.calls().len(), project.read("activity.md").matches("Done on").count()), (1, 1));
}

#[test]
fn a_write_that_fails_for_lack_of_room_destroys_nothing() {
    let project = Project::with_tasks(12);
    let agent = project.agent(HONEST, PASS);
    let limited = format!("ulimit -f 600; exec \"$0\" run --agent '{agent}' --allow-write $NOTES");
    let ran = project.command("sh").args(["-c", &limited, env!("CARGO_BIN_EXE_ralph")]).output().unwrap();
    crate::support::Ran::from(ran).exits(2).complains("disk");
    project.run(&agent, &[]).exits(0);
    assert_eq!((project.landed().len(), project.git("status --porcelain")), (12, String::new()));
}

#[test]
fn a_closed_pipe_ends_a_silent_agent() {
    let project = Project::with_tasks(1);
    let agent = project.agent(crate::support::STAY, PASS);
    let mut run = project.loop_command("run", &agent, &[]).stdout(Stdio::piped()).spawn().unwrap();
    wait_until("the agent is at work", || !project.note("child").is_empty());
    drop(run.stdout.take());
    wait_until("the run ends", || run.try_wait().unwrap().is_some());
    assert_eq!((run.wait().unwrap().code(), project.child_is_alive()), (Some(143), false));
}
