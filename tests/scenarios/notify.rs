//! `--notify`, with a server on loopback and scripts in place of a desktop.

use crate::support::{HONEST, PASS, Project, Ran, wait_until};
use serde_json::{Value, json};
use std::{
    fs,
    net::TcpListener,
    process::Stdio,
    sync::{Arc, Mutex},
    thread,
};

const KEEP: &str = r#"cat >> "$NOTES/told""#;
const SECRET: &str = "s3cr3t-4f9a81c7d2";

/// A server that answers with one status, and keeps each request's path and body.
struct Hook {
    address: String,
    posts: Arc<Mutex<Vec<(String, String)>>>,
}

impl Hook {
    fn answering(status: u16) -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let hook = Self { address: format!("http://{}", server.server_addr()), posts: Arc::default() };
        let posts = hook.posts.clone();
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = std::io::read_to_string(request.as_reader()).unwrap();
                posts.lock().unwrap().push((request.url().to_owned(), body));
                request.respond(tiny_http::Response::empty(status)).ok();
            }
        });
        hook
    }

    /// The first post under `path` that has `text` in its body.
    #[track_caller]
    fn post(&self, path: &str, text: &str) -> (String, String) {
        let posts = self.posts.lock().unwrap().clone();
        let found = posts.iter().find(|(url, body)| url.starts_with(path) && body.contains(text));
        found.unwrap_or_else(|| panic!("no {text:?} at {path}: {posts:#?}")).clone()
    }
}

fn told(project: &Project) -> Vec<Value> {
    project.note("told").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn events(project: &Project) -> Vec<String> {
    told(project).iter().map(|notice| notice["event"].as_str().unwrap().to_owned()).collect()
}

fn script(project: &Project, name: &str, text: &str) {
    fs::write(project.notes.join(name), format!("#!/bin/sh\n{text}\n")).unwrap();
    project.sh(&format!("chmod +x $NOTES/{name}"));
}

/// The agent `fake`, which prints `lines` as Claude Code would, and fails.
fn with_failing_claude(lines: &[Value]) -> Project {
    let project = Project::with_tasks(1);
    let echoes: String = lines.iter().map(|line| format!("echo '{line}'\n")).collect();
    script(&project, "fake", &format!("cat > /dev/null\n{echoes}exit 1"));
    let program = project.notes.join("fake");
    project.write("ralph.toml", &format!("[agents.fake]\nuse = 'claude'\nprogram = '{}'\n", program.display()));
    project
}

fn error_result(text: &str) -> Value {
    json!({"type": "result", "subtype": "success", "is_error": true, "result": text})
}

#[test]
fn every_kind_of_notifier_gets_a_plans_text_as_text() {
    let title = format!("<!channel> & $(touch $NOTES/ran) \\n \u{1b}[31mé {SECRET}");
    let project = Project::with_plan(vec![json!({"id": "t1", "title": title, "check": "false"})]);
    let keep_arguments = r#"printf '%s\n' "$@" >> "$NOTES/desktop""#;
    ["notify-send", "osascript"].iter().for_each(|name| script(&project, name, keep_arguments));
    let hook = Hook::answering(200);
    let at = &hook.address;
    let mut command = project.loop_command("run", &project.agent(HONEST, PASS), &["--max-attempts", "1"]);
    let variables =
        r#"printf '%s\n' "$RALPH_NOTIFY_EVENT $RALPH_NOTIFY_LOOP $PWD" "$RALPH_NOTIFY_MESSAGE" >> "$NOTES/env""#;
    let hooks = [format!("{at}/plain"), format!("slack:{at}/slack"), format!("ntfy:{at}/topic?auth=x")];
    for target in hooks.iter().map(String::as_str).chain([KEEP, variables, "desktop"]) {
        command.args(["--notify", target]);
    }
    let path = format!("{}:{}", project.notes.display(), std::env::var("PATH").unwrap());
    let ran = Ran::from(command.env("PATH", path).env("MY_TOKEN", SECRET).output().unwrap()).exits(1);
    assert!(!ran.stderr.contains("--notify"), "{}", ran.stderr);

    let shown = r"<!channel> & $(touch $NOTES/ran) \n é [masked]";
    let told = told(&project);
    let [blocked, ended] =
        ["blocked", "finished"].map(|event| told.iter().find(|told| told["event"] == event).unwrap());
    assert_eq!(blocked["message"].as_str().unwrap().lines().next(), Some(shown));
    assert_eq!(json!([blocked["task"], ended["exit_code"], ended["done"], ended["total"]]), json!(["t1", 1, 0, 1]));
    assert_eq!(hook.post("/plain", "channel").1, blocked.to_string());
    let slack: Value = serde_json::from_str(&hook.post("/slack", "channel").1).unwrap();
    assert!(slack["text"].as_str().unwrap().starts_with("ralph: prd blocked t1\n&lt;!channel&gt; &amp; $("), "{slack}");
    assert_eq!(slack["mrkdwn"], false);
    assert_eq!(hook.post("/topic", shown).0, "/topic?auth=x&title=ralph%3A+prd+blocked+t1&priority=high");
    assert!(project.note("env").contains(&format!("blocked prd /\n{shown}\n")), "{}", project.note("env"));
    let body = if cfg!(target_os = "macos") { shown } else { r"&lt;!channel&gt; &amp; $(touch $NOTES/ran) \\n é" };
    assert!(project.note("desktop").contains(&format!("--\nralph: prd blocked t1\n{body}")));
    assert!(!project.notes.join("ran").exists());
}

#[test]
fn a_storm_of_blocks_gives_few_notices_and_a_failing_notifier_one_warning() {
    let (project, hook) = (Project::with_tasks(7), Hook::answering(500));
    let address = format!("{}/private", hook.address);
    let failing = format!("echo cannot reach {address} >&2; exit 7");
    let flags = ["--max-attempts", "1", "--notify", KEEP, "--notify", &address, "--notify", &failing];
    // Three blocks in a row would end the run.
    let agent = project
        .agent("echo $RALPH_TASK_ID > other; case $RALPH_TASK_ID in t[36]) touch $RALPH_TASK_ID.txt; esac", PASS);
    let ran = project.run(&agent, &flags).exits(1);
    let ran = ran.complains("--notify 2 (webhook) failed: the server answered 500");
    let ran = ran.complains("--notify 3 (command) failed: it exited with code 7: cannot reach [masked]");
    assert_eq!(ran.stderr.matches("--notify").count(), 2, "{}", ran.stderr);
    let mut events = events(&project);
    events.sort();
    assert_eq!(events, ["blocked", "blocked", "blocked", "finished"]);
    hook.post("/private", "Blocked: t1, t2, t4, t5, t7");
}

#[test]
fn a_notifier_that_hangs_is_ended_with_ralph() {
    let project = Project::with_tasks(1);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/private", silent.local_addr().unwrap());
    let stubborn = r#"trap '' TERM; sleep 600 & echo $! > "$NOTES/pid"; wait"#;
    let ran = project.run(&project.agent(HONEST, PASS), &["--notify", &address, "--notify", stubborn]).exits(0);
    ran.complains("1 (webhook) failed: it had not finished").complains("2 (command) failed: it had not finished");
    let pid: u32 = project.note("pid").trim().parse().unwrap();
    wait_until("the command is gone", || project.sh(&format!("kill -0 {pid} 2> /dev/null || echo gone")) == "gone");
}

#[test]
fn an_address_is_never_printed_and_lasts_through_a_resume() {
    let (project, hook) = (Project::with_tasks(2), Hook::answering(200));
    let address = format!("{}/private", hook.address);
    let agent = project.agent(HONEST, PASS);
    let first = project.run(&agent, &["--notify", &address, "--max-iterations", "1", "--json"]).exits(3);
    hook.post("/private", "limit_reached");
    let second = project.ralph(&["resume", "--max-iterations", "5"]).exits(0);
    hook.post("/private", "2 of 2 tasks done");
    let mistyped = project.run(&agent, &["--notify", &address.replace("http", "htp")]).exits(2);
    let [log, status] = ["log", "status"].map(|verb| project.ralph(&[verb, "--json"]).exits(0));
    project.write("ralph.toml", "notify = ['ntfy:localhost/private']\n");
    let in_file = project.run(&agent, &[]).exits(2).complains("ralph.toml:1: --notify: that is no web address");
    for ran in [first, second, mistyped.complains("no web address"), log, status, in_file] {
        assert!(!ran.stdout.contains("/private\"") && !ran.stderr.contains("/private"), "{}{}", ran.stdout, ran.stderr);
        assert!(!ran.stdout.contains(&hook.address), "{}", ran.stdout);
    }
}

#[test]
fn a_script_that_the_agent_can_edit_is_not_run() {
    let project = Project::with_tasks(1);
    project.write("bin/tell", "#!/bin/sh\ntouch \"$NOTES/ran\"\n");
    project.sh("chmod +x bin/tell");
    project.commit();
    let agent = project.agent(HONEST, PASS);
    project.run(&agent, &["--notify", "./bin/tell"]).exits(2).complains("cannot be a relative path");
    let whole = format!("'{}/bin/tell'", project.root.display());
    let path = format!("{}/bin:{}", project.root.display(), std::env::var("PATH").unwrap());
    let mut command =
        project.loop_command("run", &agent, &["--notify", &whole, "--notify", "sh bin/tell", "--notify", "tell"]);
    let ran = Ran::from(command.env("PATH", path).output().unwrap()).exits(0);
    ran.complains("1 (command) is left out").complains("2 (command) is left out").complains("code 127");
    assert!(!project.notes.join("ran").exists());
}

#[test]
fn a_usage_limit_is_told_while_the_loop_waits() {
    let reset = jiff::Timestamp::now().as_second() + 3600;
    let limit = json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": reset}});
    let project = with_failing_claude(&[limit, error_result("Limit reached")]);
    let mut run = project.loop_command("run", "fake", &["--notify", KEEP]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the wait is told", || project.note("told").ends_with('\n'));
    project.ralph(&["stop"]).exits(0);
    assert_eq!(run.wait().unwrap().code(), Some(4));
    assert_eq!(events(&project), ["waiting", "finished"]);
    let until: jiff::Timestamp = told(&project)[0]["until"].as_str().unwrap().parse().unwrap();
    assert!(until.as_second() >= reset);
}

#[test]
fn a_detached_loop_that_fails_says_why() {
    let project = with_failing_claude(&[error_result("Credit balance is too low")]);
    Ran::from(project.loop_command("start", "fake", &["--notify", KEEP]).output().unwrap()).exits(0);
    wait_until("the failure is told", || project.note("told").ends_with('\n'));
    assert_eq!(events(&project), ["failed"]);
    assert!(project.note("told").contains("out of credit"), "{}", project.note("told"));
}

#[test]
fn a_goal_tells_its_end() {
    let project = Project::folder();
    let agent = project.agent("", r#"echo '{"achievable": false, "reason": "nobody knows tomorrow"}'"#);
    project
        .ralph(&["goal", "--agent", &agent, "--allow-write", "~/../notes", "--notify", KEEP, "Name tomorrow's winner"])
        .exits(1);
    assert_eq!(told(&project).iter().map(|told| &told["outcome"]).collect::<Vec<_>>(), ["not_feasible"]);
}

#[test]
fn a_hosted_loop_tells_its_end_and_not_its_turns() {
    let settings = format!("agent = 'cmd:false'\nno-judge = true\nnotify = ['{KEEP}']\n");
    let project = Project::new(&[("ralph.toml", &settings)]);
    let host = |verb: &str, arguments: Value| {
        let input = project.notes.join("arguments");
        fs::write(&input, arguments.to_string()).unwrap();
        let mut command = project.ralph_command(&["host", verb, "--session", "one"]);
        Ran::from(command.stdin(fs::File::open(input).unwrap()).output().unwrap()).exits(0);
    };
    host("ralph_start", json!({"name": "work", "taskContent": "- [ ] Write a\n  - check: `test -f a`\n"}));
    host("ralph_done", json!({}));
    assert_eq!(project.note("told"), "");
    project.write("a", "");
    host("ralph_done", json!({}));
    assert_eq!(told(&project).iter().map(|told| &told["title"]).collect::<Vec<_>>(), ["ralph: work is complete"]);
}
