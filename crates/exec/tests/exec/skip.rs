//! What a test does on a machine that lacks what the test is about. The tests of other crates include this file too.
#![allow(dead_code)]

use std::{
    io::Write,
    path::{Path, PathBuf},
};

/// Fails in CI on Linux, whose machine has every program and a sandbox. Elsewhere it says that the test was skipped.
#[track_caller]
pub fn skip(why: &str) {
    let in_ci = std::env::var_os("CI").is_some_and(|value| !value.is_empty());
    assert!(
        !(in_ci && cfg!(target_os = "linux")),
        "CI must run this test, but {why}. `scripts/test` installs what the tests need."
    );
    say_skipped(why);
}

/// The test harness hides what a passing test prints with `eprintln!`, but not what it writes to the stream itself.
pub fn say_skipped(why: &str) {
    let line = format!("SKIPPED, in whole or in part: {}: {why}\n", std::thread::current().name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).ok();
}

/// The folder of test runners that `scripts/test-tools` fills.
pub fn runners() -> PathBuf {
    let usual = || Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools/runners");
    std::env::var_os("RALPH_TEST_RUNNERS").map_or_else(usual, PathBuf::from)
}

/// Whether `program` is neither among those runners nor on PATH, which skips the test. `a|b` takes either.
#[track_caller]
pub fn lacks(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    // The tests rely on the versions of these that the script pins, so the machine's own do not count.
    let is_pinned = ["pytest", "uv", "jest", "mocha", "vitest", "mcp-server-everything"].contains(&program);
    let mut folders = std::env::split_paths(&path).filter(|_| !is_pinned).chain([runners().join("bin")]);
    let is_missing = !folders.any(|folder| program.split('|').any(|name| folder.join(name).is_file()));
    if is_missing {
        skip(&format!("{program} is not installed"));
    }
    is_missing
}

/// Ends the test, by [`skip`], unless it has all of these programs.
#[allow(unused_macros)]
macro_rules! needs {
    ($($program:expr),+) => {
        if $($crate::skip::lacks($program))||+ {
            return;
        }
    };
}
