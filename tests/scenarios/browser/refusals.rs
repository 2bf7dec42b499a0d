//! What is found before any call.

use super::{FIX, Shop};
use crate::support::{CHROMIUM, PASS, Project};
use serde_json::json;
use std::net::TcpListener;

#[track_caller]
fn refused(project: &Project, flags: &[&str], why: &str) {
    project.run(&project.agent(FIX, PASS), flags).exits(2).complains(why);
    assert!(project.calls().is_empty());
}

#[test]
fn settings_and_steps_that_cannot_work_are_refused() {
    let project = Project::with_plan(vec![json!({"id": "t1", "title": "A", "check": "browser: see Hello"})]);
    refused(&project, &[], "takes both --serve and --url");
    refused(&project, &["--serve", "true"], "takes both --serve and --url");
    refused(&project, &["--serve", "true", "--url", "localhost:3000"], "give an http or https address");
    refused(&project, &["--check", "browser: clik Add"], "`clik Add` is not a browser step");
    project.ralph(&["browser", "read"]).exits(2).complains("there is no browser here");
}

#[test]
fn a_browser_that_is_missing_or_broken_is_refused() {
    needs!(CHROMIUM);
    let shop = Shop::new();
    refused(&shop.project, &["--chromium", "./nowhere"], "--chromium ./nowhere was not found");
    refused(&shop.project, &["--chromium", "false"], "exited with code 1");
}

#[test]
fn another_program_on_the_port_is_not_taken_for_the_app() {
    needs!(CHROMIUM);
    let shop = Shop::new();
    let _other = TcpListener::bind(("127.0.0.1", shop.port)).unwrap();
    refused(&shop.project, &[], "something else already answers at http://127.0.0.1:");
}

#[test]
fn an_app_that_dies_or_never_answers_stops_the_run() {
    needs!(CHROMIUM);
    let project = &Shop::new().project;
    let dying = ["--serve", "echo no database | tr a-z A-Z; exit 7"];
    refused(project, &dying, "exited with code 7 before http://127.0.0.1:");
    let deaf = "python3 -c 'import os, socket, time; s = socket.create_server((\"127.0.0.1\", int(os.environ[\"PORT\"]))); time.sleep(99)'";
    refused(project, &["--serve", deaf, "--serve-timeout", "1s"], "did not answer at http://127.0.0.1:");

    let flags = [&dying[..], &["--baseline", "ratchet", "--max-attempts", "1"]].concat();
    project.run(&project.agent(FIX, PASS), &flags).exits(1).says("NO DATABASE");
    assert_eq!(project.calls(), ["worker add 1"]);
}
