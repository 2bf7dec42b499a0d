//! Snapshots of the dashboard, drawn from events at a fixed time.

use super::{
    dashboard::{Action, Dashboard},
    draw,
};
use jiff::Timestamp;
use ralph_engine::{
    Entry, Loop, State,
    loops::{Known, Status},
};
use ratatui::{
    Terminal,
    backend::TestBackend,
    crossterm::event::{Event, KeyCode},
    style::Color,
};
use serde_json::{Value, json};

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

/// A dashboard after these events, each with its second and its job, where 0 is none.
fn after(status: Status, events: Vec<(i64, u32, Value)>) -> Dashboard {
    let of = Loop { id: 1, name: "shop".to_owned(), checkout: "/shop".into(), plan: None, archived: false };
    let mut dashboard = Dashboard::new(Known { of, state: State::default(), status, position: 0 }, true);
    for (second, job, event) in events {
        let mut entry = Entry::new(serde_json::from_value(event).unwrap(), at(second));
        entry.job = (job > 0).then_some(job);
        dashboard.known.state.apply(&entry);
        dashboard.remember(entry);
    }
    dashboard
}

fn drawn(dashboard: &mut Dashboard, (width, height): (u16, u16), second: i64) -> TestBackend {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| draw::all(frame, dashboard, at(second))).unwrap();
    terminal.backend().clone()
}

/// Clock times are in the machine's zone, so they are left out.
fn screen(dashboard: &mut Dashboard, size: (u16, u16), second: i64) -> String {
    let clock = regex::Regex::new(r"\w{3} \d\d:\d\d:\d\d \S+").unwrap();
    let text = drawn(dashboard, size, second).to_string();
    text.lines().map(|line| format!("{}\n", clock.replace(line.trim_matches('"'), "[clock]").trim_end())).collect()
}

fn press(dashboard: &mut Dashboard, keys: &str) -> Option<Action> {
    let code = |key| if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) };
    keys.chars().fold(None, |_, key| dashboard.take(&Event::Key(code(key).into())))
}

fn attempt(iteration: u32, task: &str) -> Value {
    json!({"type": "attempt.started", "iteration": iteration, "tasks": [task], "number": 1, "agent": "claude", "escalated": false})
}

fn call(role: &str) -> Value {
    json!({"type": "call.started", "role": role, "agent": "claude", "transcript": "none"})
}

fn tool(name: &str, input: &str) -> Value {
    json!({"type": "agent.tool", "role": "worker", "name": name, "input": input})
}

/// One task has landed and one is blocked, ten minutes in.
fn night(jobs: u32, more: Vec<(i64, u32, Value)>) -> Vec<(i64, u32, Value)> {
    let titles = ["List the products", "Take card payments", "Add a cart", "Search by name", "Email a receipt"];
    let task =
        |(title, id): (&str, u32)| json!({"id": format!("t{id}"), "title": title, "checks": [format!("./test {id}")]});
    let tasks: Vec<Value> = titles.into_iter().zip(1..).map(task).collect();
    let settings = json!({"agent": "claude", "jobs": jobs, "checks": ["make lint"], "limits": {"cost": 5.0}});
    let usage = ralph_agent::Usage { cost_usd: Some(1.25), ..Default::default() };
    let failure =
        json!({"by": "check", "summary": "`./test 2` failed", "detail": "expected 200\nbut got \u{1b}[31m401\u{7}"});
    let events = vec![
        (0, 0, json!({"type": "loop.started", "name": "shop", "branch": "ralph/shop", "settings": settings})),
        (0, 0, json!({"type": "plan.read", "tasks": tasks, "checks": []})),
        (1, 0, attempt(1, "t1")),
        (
            290,
            0,
            json!({"type": "call.finished", "role": "worker", "agent": "claude", "usage": usage, "seconds": 289.0}),
        ),
        (
            300,
            0,
            json!({"type": "commit.landed", "commit": "0123456789ab", "subject": titles[0], "tree": "a", "gated_tree": "a", "tasks": [{"task": "t1"}], "ratcheted": []}),
        ),
        (301, 0, attempt(2, "t2")),
        (599, 0, json!({"type": "attempt.failed", "iteration": 2, "tasks": ["t2"], "tree": "b", "failure": failure})),
        (
            600,
            0,
            json!({"type": "task.blocked", "task": "t2", "reason": "there is no key for the gateway", "saved": "refs/ralph/shop/t2"}),
        ),
    ];
    [events, more].concat()
}

fn three_jobs() -> Dashboard {
    let passed = json!({"type": "gate.finished", "gate": "check", "name": "./test 4", "passed": true, "tree": "c", "key": "k", "seconds": 2.0, "output": ""});
    let more = vec![
        (601, 1, attempt(3, "t3")),
        (601, 1, call("worker")),
        (602, 2, attempt(4, "t4")),
        (610, 1, tool("Bash", "npm install")),
        (700, 2, tool("Edit", "src/search.js")),
        (770, 2, passed),
        (771, 2, json!({"type": "gate.started", "gate": "check", "name": "make lint"})),
    ];
    after(Status::Running, night(3, more))
}

#[test]
fn jobs_show_their_gates_and_their_silence() {
    insta::assert_snapshot!("jobs_narrow", screen(&mut three_jobs(), (80, 24), 780));
    insta::assert_snapshot!("jobs_wide", screen(&mut three_jobs(), (120, 24), 780));
}

#[test]
fn a_usage_limit_counts_down_and_adds_to_the_estimate() {
    let wait = json!({"type": "wait.started", "until": at(4500), "reason": "usage limit: resets at 3am"});
    let mut dashboard = after(Status::Running, night(1, vec![(601, 0, attempt(3, "t3")), (660, 0, wait)]));
    insta::assert_snapshot!("waiting", screen(&mut dashboard, (80, 24), 700));
    assert!(screen(&mut dashboard, (80, 24), 701).contains("1:03:19 to go"));
}

#[test]
fn a_stopped_loop_says_why_and_opens_its_failure() {
    let end = json!({"type": "loop.finished", "outcome": "blocked", "reason": "1 task is blocked", "hint": "", "exit_code": 1});
    let mut dashboard = after(Status::Blocked, night(1, vec![(601, 0, end)]));
    insta::assert_snapshot!("blocked", screen(&mut dashboard, (80, 24), 9000));
    press(&mut dashboard, "f");
    insta::assert_snapshot!("failure", screen(&mut dashboard, (80, 24), 9000));
}

#[test]
fn a_goal_shows_its_candidates_and_what_each_changed() {
    let id = |round: u32| json!({"round": round, "number": 1});
    let round = |round: u32, parent: Value| json!({"type": "round.started", "round": round, "parents": [parent], "dropped": []});
    let text = |round, text: &str| json!({"type": "candidate.generated", "candidate": id(round), "text": text});
    let verdict = json!({"decision": "unmet", "reason": "the last line is too long", "score": 61.0, "criteria": []});
    let events = vec![
        (
            0,
            0,
            json!({"type": "loop.started", "name": "shop", "settings": {"goal": {"text": "Write a haiku", "rounds": 3}}}),
        ),
        (1, 0, round(1, Value::Null)),
        (50, 0, text(1, "Rain on the roof\nand it goes on and on")),
        (120, 0, json!({"type": "candidate.judged", "candidate": id(1), "verdict": verdict})),
        (121, 0, round(2, id(1))),
        (150, 0, text(2, "Rain on the roof\nthen quiet")),
        (151, 0, call("critic")),
    ];
    let mut dashboard = after(Status::Running, events);
    insta::assert_snapshot!("goal", screen(&mut dashboard, (80, 24), 160));
    press(&mut dashboard, "d");
    assert!(screen(&mut dashboard, (80, 24), 160).contains(" -and it goes on and on\n +then quiet\n"));
}

#[test]
fn keys_act_on_the_selected_task_and_pasted_text_is_no_key() {
    let command = |words: &[&str]| Some(Action::Command(words.iter().map(|word| word.to_string()).collect()));
    let mut dashboard = three_jobs();
    assert_eq!(press(&mut dashboard, "t"), None);
    assert_eq!(press(&mut dashboard, "jjt"), command(&["retry", "--", "shop", "t2"]));
    assert_eq!(dashboard.take(&Event::Paste("pq".to_owned())), None);
    assert_eq!(press(&mut dashboard, "s--quit\n"), command(&["steer", "--", "shop", "--quit"]));
    dashboard.known.of.archived = true;
    assert_eq!(press(&mut dashboard, "p"), None);
}

#[test]
fn any_size_can_be_drawn() {
    for keys in ["", "jjf", "s日本語", "t"] {
        let mut dashboard = three_jobs();
        press(&mut dashboard, keys);
        for size in [0, 1, 2, 3, 9, 40, 112].into_iter().flat_map(|width| (0..14).map(move |height| (width, height))) {
            assert_eq!(drawn(&mut dashboard, size, 780).buffer().area.as_size(), size.into());
        }
    }
}

#[test]
fn without_colour_the_text_is_the_same() {
    let mut dashboard = three_jobs();
    let coloured = |screen: &TestBackend| screen.buffer().content.iter().any(|cell| cell.fg != Color::Reset);
    let with = drawn(&mut dashboard, (80, 24), 780);
    dashboard.colour = false;
    let without = drawn(&mut dashboard, (80, 24), 780);
    assert_eq!((coloured(&with), coloured(&without), with.to_string()), (true, false, without.to_string()));
}
