//! What a test does on a machine that lacks what the test is about. The tests of other crates include this file too.

use std::io::Write;

/// Fails in CI on Linux, whose machine has bubblewrap, so that a broken sandbox cannot pass there. Elsewhere it says
/// that the test was skipped.
#[track_caller]
pub fn skip(why: &str) {
    let in_ci = std::env::var_os("CI").is_some_and(|value| !value.is_empty());
    assert!(!(in_ci && cfg!(target_os = "linux")), "CI must run this test, but {why}. Install bubblewrap.");
    say_skipped(why);
}

/// The test harness hides what a passing test prints with `eprintln!`, but not what it writes to the stream itself.
pub fn say_skipped(why: &str) {
    let line = format!("SKIPPED, in whole or in part: {}: {why}\n", std::thread::current().name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).ok();
}
