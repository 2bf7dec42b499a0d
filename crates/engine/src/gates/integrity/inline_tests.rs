//! Rust keeps tests beside the code. A file may gain some, but those that it had must stay as they were.

use crate::text::pattern;
use regex::Regex;
use std::{collections::HashSet, sync::LazyLock};

/// `#[test]`, `#[tokio::test(...)]` and the like.
static TEST_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#\[(\w+::)*(rs)?test\b"));
static NEVER_COMPILED: LazyLock<Regex> = LazyLock::new(|| pattern(r"cfg\((any\(\)|false|not\(all\(\)\))\)"));

/// Whether a test of `before` was changed, deleted or left out of the build.
pub(super) fn weakened(before: &str, now: &str) -> bool {
    let (old, new) = (tests(before), tests(now));
    let modules = |text: &str| text.matches("#[cfg(test)]").count();
    let disabled = |text: &str| NEVER_COMPILED.find_iter(text).count();
    !old.is_subset(&new) || modules(now) < modules(before) || (!old.is_empty() && disabled(now) > disabled(before))
}

/// Each test from its first attribute to its closing brace, without comment lines or what a formatter would change.
fn tests(source: &str) -> HashSet<String> {
    let lines = code_lines(source);
    let is_attribute = |line: &&&str| line.starts_with("#[");
    let starts = (0..lines.len()).filter(|&at| TEST_ATTRIBUTE.is_match(lines[at]));
    starts.map(|at| item(&lines[at - lines[..at].iter().rev().take_while(is_attribute).count()..])).collect()
}

fn code_lines(source: &str) -> Vec<&str> {
    let mut in_comment = false;
    let is_code = |line: &&str| {
        let commented = in_comment || line.starts_with("/*");
        in_comment = commented && !line.contains("*/");
        !commented && !line.is_empty() && !line.starts_with("//")
    };
    source.lines().map(str::trim).filter(is_code).collect()
}

fn item(lines: &[&str]) -> String {
    static LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"'[{}"]'|"(\\.|[^"\\])*""#));
    let (mut text, mut depth) = (String::new(), 0);
    for line in lines {
        text.extend(line.chars().filter(|c| !c.is_whitespace() && *c != ','));
        let code = LITERAL.replace_all(line, "");
        let (open, closed) = (depth + code.matches('{').count(), code.matches('}').count());
        if closed > 0 && closed >= open {
            break;
        }
        depth = open - closed;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::weakened;

    const BEFORE: &str =
        "fn f() {}\n#[cfg(test)]\nmod t {\n  #[tokio::test]\n  fn a() {\n    assert_eq!(f(), \"{\");\n  }\n}\n";

    #[test]
    fn new_tests_new_code_and_new_layout_weaken_nothing() {
        for (from, to) in [
            ("fn f() {}", "fn f() { work() }"),
            ("  }\n}", "  }\n  #[test]\n  #[should_panic]\n  fn b() {}\n}"),
            ("(f(), \"{\")", "(\n f(),\n // why\n \"{\",\n)"),
            ("\n", "\r\n"),
        ] {
            assert!(!weakened(BEFORE, &BEFORE.replace(from, to)), "{to}");
        }
    }

    #[test]
    fn every_way_to_silence_a_test_is_seen() {
        for (from, to) in [
            ("    assert", "    return;\n    assert"),
            ("    assert", "    // assert"),
            ("  #[tokio", "  #[ignore]\n  #[tokio"),
            ("  fn a", "  #[should_panic]\n  fn a"),
            ("#[tokio::test]", ""),
            ("cfg(test)", "cfg(tset)"),
            ("mod t", "#[cfg(any())]\nmod t"),
            ("mod t {", "mod t {\n/*"),
        ] {
            assert!(weakened(BEFORE, &BEFORE.replace(from, to)), "{to}");
        }
    }
}
