//! `ralph watch`, in a real terminal.

use crate::pane::Pane;
use crate::support::{HONEST, PASS, Project, Ran, wait_until};
use serde_json::json;

/// A worker that waits for the note `go-TASK`. It gives up with the project, should a test fail.
const HELD: &str = r#"echo "thinking about $RALPH_TASK_ID"
    while [ -d "$NOTES" ] && [ ! -f "$NOTES/go-$RALPH_TASK_ID" ]; do sleep 0.05; done"#;

fn start(project: &Project, worker: &str, flags: &[&str]) {
    Ran::from(project.loop_command("start", &project.agent(worker, PASS), flags).output().unwrap()).exits(0);
}

#[test]
fn it_follows_jobs_and_a_resize_and_leaves_the_loop_running() {
    needs!("tmux");
    let project = Project::with_tasks(2);
    start(&project, &format!("{HELD}\n{HONEST}"), &["--jobs", "2"]);
    let pane = Pane::open(&project, "watch", "");
    pane.shows(&[
        "running",
        "Job 1",
        "Job 2",
        "thinking about t1",
        "thinking about t2",
        "● worker",
        "○ test -f t2.txt",
    ]);
    assert!(pane.has_colour());
    project.sh("touch $NOTES/go-t1");
    pane.shows(&["1 of 2 done", "✓ t1", " left"]);
    pane.tmux(&["resize-window", "-x", "130", "-y", "40"]).exits(0);
    let is_wide = |screen: String| screen.lines().any(|line| line.starts_with(" Tasks") && line.contains("Job 1"));
    wait_until("the jobs are beside the tasks", || is_wide(pane.shows(&[])));
    assert!(pane.shows(&["q leave"]).lines().nth(39).unwrap().contains("q leave"));
    pane.press(&["q"]).is_restored(0);
    assert_eq!(project.status()["status"], "running");
    project.sh("touch $NOTES/go-t2");
    wait_until("the loop is done", || project.status()["status"] == "completed");
}

#[test]
fn keys_steer_pause_and_resume() {
    needs!("tmux");
    let project = Project::with_tasks(2);
    start(&project, &format!("{HELD}\n{HONEST}"), &[]);
    let pane = Pane::open(&project, "watch", "NO_COLOR=1");
    pane.shows(&["thinking about t1"]);
    assert!(!pane.has_colour());
    pane.press(&["s", "use $tabs", "Enter"]).shows(&["Left the note"]);
    pane.press(&["p"]).shows(&["stops after the attempt in flight"]);
    project.sh("touch $NOTES/go-t1");
    pane.shows(&[" paused", "r resume", "1 of 2 done"]);
    pane.press(&["r"]).shows(&["Resumed", "thinking about t2"]);
    project.sh("kill $(cat $NOTES/pid)");
    pane.is_restored(143);
    drop(pane);
    project.sh("touch $NOTES/go-t2");
    wait_until("the loop is done", || project.status()["status"] == "completed");
    assert!(project.note("worker-t2-1").contains("use $tabs"));
}

#[test]
fn a_blocked_task_shows_its_failure_and_diff_as_text_and_is_retried() {
    needs!("tmux");
    let check = r"printf '\033]2;retitled\007the widget is missing\n'; test -f t1.txt";
    let title = "Write \u{1b}]2;retitled\u{7}it with hunter2-hunter2-hunter2";
    let project = Project::with_plan(vec![json!({"id": "t1", "title": title, "check": check})]);
    let wrong = r"printf '\033]2;retitled\007wrong hunter2-hunter2-hunter2\n' | tee wrong.txt";
    let agent = project.agent(&format!("if [ $RALPH_ATTEMPT = 1 ]; then {wrong}; else {HONEST}; fi"), PASS);
    project.run(&agent, &["--max-attempts", "1"]).exits(1);
    let pane = Pane::open(&project, "watch", "SHOP_API_KEY=hunter2-hunter2-hunter2");
    let screens = [
        pane.shows(&[" blocked", "✗ t1"]),
        pane.press(&["f"]).shows(&["What refused its last attempt", "the widget is missing"]),
        pane.press(&["q", "d"]).shows(&["Saved work of t1", "+++ b/wrong.txt"]),
    ];
    assert!(!screens.concat().contains("hunter2"), "{}", screens.concat());
    assert!(!pane.tmux(&["display", "-p", "#{pane_title}"]).stdout.contains("retitled"));
    pane.press(&["q", "t"]).shows(&["Reopened t1", "○ t1"]);
    pane.press(&["r"]).shows(&[" completed"]);
    pane.press(&["d", "G"]).shows(&["Landed work of t1", "+++ b/t1.txt"]);
    pane.press(&["C-c"]).is_restored(0);
}

#[test]
fn a_goal_is_paused_and_resumed_detached() {
    needs!("tmux");
    let project = Project::folder();
    let script = r#"case $RALPH_ROLE in
        feasibility) echo '{"achievable": true, "reason": "it is text"}';;
        generator) RALPH_TASK_ID=$RALPH_ATTEMPT; HELD;;
        judge) echo "{\"done\": $([ $RALPH_ATTEMPT = 2 ] && echo true || echo false), \"score\": 70, \"reason\": \"so\"}";;
        *) echo fine;; esac"#;
    let agent = project.agent("", &script.replace("HELD", HELD));
    let mut goal = project.ralph_command(&["goal", "Write a haiku", "--agent", &agent, "--allow-write", "~/../notes"]);
    let goal = std::thread::spawn(move || Ran::from(goal.output().unwrap()));
    wait_until("the generator is called", || project.note("calls").contains("generator"));
    let pane = Pane::open(&project, "watch", "");
    pane.shows(&["Write a haiku", "1 of 3", "● generator"]);
    pane.press(&["p"]).shows(&["stops after"]);
    project.sh("touch $NOTES/go-1");
    goal.join().unwrap().exits(4);
    pane.shows(&["r resume"]);
    pane.press(&["r"]).shows(&["Resumed", "thinking about 2"]);
    project.sh("touch $NOTES/go-2");
    pane.shows(&[" completed", "✓ 2.1", "score 70"]);
}

#[test]
fn without_a_terminal_it_names_the_commands_that_need_none() {
    let project = Project::with_tasks(1);
    project.ralph(&["watch"]).exits(2).complains("there is no loop here");
    project.run(&project.agent(HONEST, PASS), &[]).exits(0);
    let ran = project.ralph(&["watch"]).exits(2).complains("needs a terminal").complains("ralph log prd --follow");
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_hosted_loop_is_paused_and_resumed_and_its_end_is_noticed() {
    needs!("tmux");
    let project = Project::new(&[("ralph.toml", "agent = 'cmd:false'\nno-judge = true\n")]);
    let arguments = json!({"name": "work", "taskContent": "- [ ] Write a\n  - check: `test -f a`\n"});
    std::fs::write(project.notes.join("arguments"), arguments.to_string()).unwrap();
    project.sh(&format!("'{}' host ralph_start --session first < $NOTES/arguments", env!("CARGO_BIN_EXE_ralph")));
    let pane = Pane::open(&project, "watch", "");
    pane.shows(&["with your agent", "Write a", "heard"]);
    pane.press(&["p"]).shows(&["paused by the user", "r resume"]);
    pane.press(&["r"]).shows(&["with your agent", "Tell it to go on"]);
    project.ralph(&["cancel", "work"]).exits(0);
    pane.shows(&["the loop work was deleted"]);
    pane.is_restored(2);
}
