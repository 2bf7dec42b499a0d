//! The report as a browser shows it.

use crate::support::{CHROMIUM, PASS, Project};
use serde_json::{Value, json};
use std::net::TcpListener;

const MARKUP: &str = "</pre></title><script>document.title='ran'</script><img src=x onerror=alert(1)>\"><b id=bold>";
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --allow-file-access-from-files --dump-dom";

/// What `inspect.html` finds in the project's report.
fn inspect(project: &Project) -> Value {
    project.ralph(&["report", "--output", project.notes.join("report.html").to_str().unwrap()]).exits(0);
    let page = project.notes.join("inspect.html");
    std::fs::write(&page, include_str!("inspect.html")).unwrap();
    let program = ralph_browser::find_chromium(None, &ralph_exec::Env::current(), &project.root).expect("no Chromium");
    let mut chromium = project.command(program);
    chromium.args(FLAGS.split(' ')).args((project.sh("id -u") == "0").then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", project.home.join("profile").display())).arg(page);
    let output = chromium.output().unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let found = dom.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>"));
    serde_json::from_str(found.map_or("", |(found, _)| found)).unwrap_or_else(|_| panic!("{output:?}"))
}

#[test]
fn text_stays_text_and_it_reads_in_the_dark_on_a_phone_and_by_keyboard() {
    needs!(CHROMIUM);
    let project = Project::with_plan(vec![
        json!({"id": "page", "title": MARKUP, "description": MARKUP, "check": "browser: open /; see \"Hello\""}),
        json!({"id": "never", "title": "w".repeat(200), "check": "cat $NOTES/markup; false"}),
    ]);
    std::fs::write(project.notes.join("markup"), MARKUP).unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (serve, url) = (format!("python3 -m http.server -b 127.0.0.1 {port}"), format!("http://127.0.0.1:{port}"));
    let worker = "echo Hello > index.html; cp $NOTES/markup \"<img src=x>$RALPH_TASK_ID\"";
    project.run(&project.agent(worker, PASS), &["--serve", &serve, "--url", &url]).exits(1);

    let expected = json!({
        "title": "prd: Not done · Ralph",
        "foreignElements": 0,
        "markupAsText": [true, true, true],
        "policyStopsScripts": true,
        "picturesDrawn": true,
        "outsideAddresses": 0,
        "linkOpensTask": true,
        "allTakeFocus": true,
        "phoneScrollsSideways": false,
        "isDark": [false, true],
        "faintWords": [0, 0],
    });
    assert_eq!(inspect(&project), expected);
}
