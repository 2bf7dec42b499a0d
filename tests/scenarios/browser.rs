//! The example web app in a real Chromium, which must be installed.

mod agents;
mod endings;
mod refusals;

use crate::support::{CHROMIUM, PASS, Project};
use serde_json::{Value, json};
use std::{
    fs,
    net::{TcpListener, TcpStream},
    sync::atomic::{AtomicU16, Ordering},
};

const FIX: &str = "sed s/add-button/add/ index.html > fixed && mv fixed index.html";
const ADD_MILK: &str = r#"open /; type "Milk" into "Item"; click "Add"; see "1 item""#;

/// A copy of the example, on a port of its own.
struct Shop {
    project: Project,
    port: u16,
}

impl Shop {
    fn new() -> Self {
        // Below the ports that the system hands out, so that no other test is given it while the app is down.
        static TAKEN: AtomicU16 = AtomicU16::new(0);
        let first = 20_000 + (std::process::id() % 200) as u16 * 40;
        let mut ports = std::iter::repeat_with(|| first + TAKEN.fetch_add(1, Ordering::Relaxed));
        let port = ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
        let project = Project::new(&[]);
        project.sh(&format!("cp -R '{}/examples/shopping/.' .", env!("CARGO_MANIFEST_DIR")));
        project.write("ralph.toml", &project.read("ralph.toml").replace("8765", &port.to_string()));
        project.commit();
        Self { project, port }
    }

    /// With a task `add` of these keys in place of the example's.
    fn with_task(mut task: Value) -> Self {
        let shop = Self::new();
        (task["id"], task["title"], task["passes"]) = (json!("add"), json!("Make Add work"), json!(false));
        shop.project.write("prd.json", &json!({"userStories": [task]}).to_string());
        shop.project.commit();
        shop
    }

    fn answers(&self) -> bool {
        TcpStream::connect(("127.0.0.1", self.port)).is_ok()
    }
}

fn of_type<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["type"] == kind).collect()
}

#[test]
fn a_broken_button_is_refused_though_the_unit_tests_pass_and_lands_once_it_is_fixed() {
    needs!(CHROMIUM);
    let shop = Shop::new();
    let project = &shop.project;
    project.sh("python3 -B -m unittest");
    let worker = format!("if [ $RALPH_ATTEMPT = 1 ]; then echo '<!-- It works now. -->' >> index.html; else {FIX}; fi");
    let flags = ["--json"];
    let events = project.run(&project.agent(&worker, PASS), &flags).exits(0).events();

    assert_eq!(project.calls(), ["worker add 1", "worker add 2"]);
    let retry = project.note("worker-add-2");
    for told in [r#"the page does not show "1 item""#, "Uncaught TypeError", "0 items"] {
        assert!(retry.contains(told), "{told} is not in {retry}");
    }
    assert_eq!(project.landed(), ["Make the Add button work"]);
    let shots = of_type(&events, "browser.screenshots");
    assert_eq!(shots.len(), 6, "twice before any work, twice for the failure, once for the pass, and at the end");
    for event in shots {
        let file = event["files"][0].as_str().unwrap();
        assert!(file.contains("/.git/ralph/") && fs::read(file).unwrap().starts_with(b"\x89PNG"), "{file}");
    }
    assert!(!shop.answers());

    // The receipt says how to start the app.
    project.sh("git rm -q ralph.toml && git commit -qm 'No settings'");
    project.ralph(&["verify"]).exits(0).says("✓ `browser: open /;");
    project.sh("git checkout -q main -- index.html && git commit -qm 'Break it again'");
    project.ralph(&["verify"]).exits(1).says(r#"the page does not show "1 item""#);
}
