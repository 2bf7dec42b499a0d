//! What a check's command means, as a real shell runs it.

use ralph_syntax::shell::{cannot_fail, with_assignments_prefixed, with_filters_seen_through};
use std::process::Command;

fn run(command: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().expect("a folder");
    let output = Command::new("/bin/sh").args(["-c", command]).current_dir(&folder).output().expect("a shell");
    (output.status.code(), String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn the_program_before_the_filters_decides_and_the_output_is_the_same() {
    for (command, code) in [
        ("sh -c 'echo red; exit 3' 2>&1 | tail -20", 3),
        ("echo green 2>&1 | tail -20", 0),
        ("mkdir a && cd a && false 2>&1 | tee log | tail -1 && echo never", 1),
        ("mkdir a && cd a && true 2>&1 | tail -1 && basename \"$PWD\"", 0),
        ("(seq 200000; exit 4) | head -1", 4),
        ("seq 200000 | head -1", 0),
        ("yes | head -1", 0),
        ("(echo noise; echo red; false) | grep -v noise", 1),
        ("false | tail > log", 1),
        ("set -e\nfalse | cat # why\ntrue", 1),
        ("{ false | cat; }", 1),
        ("sh -c 'false | tail -1'", 1),
        ("(echo usage; false) | grep -q usage", 0),
        ("(echo usage; false) | grep usage | head -1", 0),
        ("echo other | grep usage | head -1", 1),
        ("(echo 1; false) | awk '{ exit $1 != 1 }'", 0),
        ("test \"$(false | wc -l)\" -eq 0", 0),
        ("! false | cat", 1),
        ("echo 'false | tail'", 0),
        ("cat <<E | tail -1\nfalse | cat\nE", 0),
    ] {
        let (ran, printed) = run(&with_filters_seen_through(command));
        assert_eq!(ran, Some(code), "{command}");
        assert_eq!(printed, run(command).1.replace("never\n", ""), "{command}");
    }
}

#[test]
fn a_command_that_cannot_fail_is_told_from_one_that_can() {
    for command in [
        "true",
        "pytest || true",
        "pytest 2>&1 | tail || :",
        "(a && b) || echo failed",
        "pytest; echo done",
        "pytest; exit 0",
        "pytest &",
        "ruff check --exit-zero",
    ] {
        assert!(cannot_fail(command), "{command}");
    }
    for command in [
        "pytest",
        "pytest | tail",
        "pytest && echo done",
        "rm -f x || true; pytest",
        "(rm x || true) && pytest",
        "rm x || true && pytest",
        "grep -q bad x && exit 1 || true",
        "set -e; pytest; echo done",
        "pytest || { echo failed; exit 1; }",
        "echo y | ./app",
        "! true",
    ] {
        assert!(!cannot_fail(command), "{command}");
    }
}

#[test]
fn only_assignments_get_the_prefix() {
    let command = "A=1 env; export A=\"2\"; BA=3 grep A=4 'A=5'";
    assert_eq!(with_assignments_prefixed(command, "A", "x:"), "A=x:1 env; export A=x:\"2\"; BA=3 grep A=4 'A=5'");
}
