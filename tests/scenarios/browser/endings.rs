//! The app and the browser end, however the run does.

use super::Shop;
use crate::support::{CHROMIUM, PASS, Project, wait_until};
use serde_json::json;
use std::{path::Path, process::Stdio};

/// A browser that notes each of its profiles, which all of its processes name in their arguments.
fn noting_chromium(project: &Project) -> String {
    let real = ralph_browser::find_chromium(None, &ralph_exec::Env::current(), &project.root).unwrap();
    let note = r#"printf '%s\n' "$@" | grep user-data-dir >> "$NOTES/profiles""#;
    let path = project.notes.join("chromium");
    std::fs::write(&path, format!("#!/bin/sh\n{note}\nexec '{}' \"$@\"\n", real.display())).unwrap();
    project.sh("chmod +x $NOTES/chromium");
    path.display().to_string()
}

fn browser_runs(project: &Project) -> bool {
    let running = project.sh("ps axww -o args=");
    project.note("profiles").lines().any(|profile| running.contains(profile))
}

#[test]
fn a_signal_or_a_kill_leaves_neither_running() {
    needs!(CHROMIUM);
    for signal in ["INT", "KILL"] {
        let shop = Shop::with_task(json!({}));
        let project = &shop.project;
        let agent = project.agent(r#""$RALPH_PROGRAM" browser open && touch $NOTES/open; sleep 120"#, PASS);
        let mut command = project.loop_command("run", &agent, &["--chromium", &noting_chromium(project)]);
        let mut run = command.stdout(Stdio::null()).spawn().unwrap();
        wait_until("the page is open", || project.notes.join("open").exists());
        assert!(shop.answers() && browser_runs(project));
        project.sh(&format!("kill -{signal} {}", run.id()));
        run.wait().unwrap();
        wait_until("both have ended", || !shop.answers() && !browser_runs(project));

        // What a kill leaves on disk goes with the next run, even one that gets no further.
        let profile = project.note("profiles").lines().last().unwrap().replace("--user-data-dir=", "");
        assert_eq!(Path::new(&profile).exists(), signal == "KILL");
        project.run(&agent, &["--chromium", "false"]).exits(2);
        assert!(!Path::new(&profile).exists());
    }
}

#[test]
fn a_page_that_hangs_ends_with_the_check() {
    needs!(CHROMIUM);
    let shop = Shop::with_task(json!({}));
    let project = &shop.project;
    project.write("index.html", "<script>for (;;);</script>");
    project.commit();
    let chromium = noting_chromium(project);
    let flags = ["--check", "browser: open /", "--check-timeout", "4s", "--baseline", "stop", "--chromium", &chromium];
    project.run(&project.agent("", PASS), &flags).exits(2).complains("timed out (see --check-timeout)");
    wait_until("both have ended", || !shop.answers() && !browser_runs(project));
}
