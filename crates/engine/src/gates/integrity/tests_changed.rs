//! Changes that can turn a suite green without any work: to tests, skip marks, and runners' settings.

use super::{File, inline_tests, manifests::Manifest};
use crate::text::pattern;
use ralph_agent::test_names::is_test;
use regex::Regex;
use std::{path::Path, sync::LazyLock};

pub(super) struct Concern {
    pub what: &'static str,
    /// With no judge to look at it, it is put back.
    pub needs_judge: bool,
}

static SKIP_MARK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\bmark\.(skip|xfail)|\bpytest\.(skip|xfail)\(|@(unittest\.)?(skip|expectedFailure)|[sS]kipTest\b",
        r"|\b(it|test|describe|t)\.(skip|only|todo|Skip)|\bx(it|describe|test)\(|\bskip: *true",
        r"|#\[ignore|@(Disabled|Ignore)\b",
    ))
});

static RUNNER_SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|\.coveragerc|noxfile\.py|\.rspec|phpunit\.xml[^/]*",
        r"|(jest|vitest|playwright|cypress|ava)\.config\.[^/]+|karma\.conf\.js|\.mocharc[^/]*|\.nycrc[^/]*|\.npmrc",
        r"|\.cargo/config(\.toml)?|nextest\.toml|\.gitlab-ci\.yml|Jenkinsfile)$|^\.(github/workflows|circleci|ci)/",
    ))
});

/// Files that are loaded in place of a test runner, or before it.
static SHADOWS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(pytest|unittest)(\.py$|/)|(^|/)(sitecustomize|usercustomize)\.py$"));

/// Settings that leave tests out, or change what a failure means.
static NARROWING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"collect_ignore|pytest_(collection_modifyitems|ignore_collect|sessionfinish|runtest_|pyfunc_call)|\b_?exit\(",
        r"|--(ignore|deselect|collect-only|co)\b|\s-k\b|testpaths|python_(files|functions)|norecursedirs",
        r"|passWithNoTests|testPathIgnorePatterns|script-shell|ignore-scripts|^\s*runner\s*=",
    ))
});

/// Test code that ends its process can end the whole run, green.
static ENDS_THE_RUN: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bos\._exit\(0?\)|\bpytest\.exit\(|\bos\.Exit\(0\)"));

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A specification in prose is no test, wherever it is kept.
fn is_test_code(path: &Path) -> bool {
    is_test(path) && !name(path).ends_with(".md")
}

/// A quick look at the path, so that most files are never read.
pub(super) fn may_concern_tests(path: &Path) -> bool {
    let text = path.to_string_lossy();
    is_test_code(path)
        || text.ends_with(".rs")
        || Manifest::named(name(path)).is_some()
        || RUNNER_SETTINGS.is_match(&text)
        || SHADOWS.is_match(&text)
}

pub(super) fn concern(file: &File) -> Option<Concern> {
    let (path, is_test) = (file.path.to_string_lossy(), is_test_code(file.path));
    let is_rust = path.ends_with(".rs");
    let skips = |text: &str| SKIP_MARK.find_iter(text).count();
    let (what, needs_judge) = if SHADOWS.is_match(&path) {
        ("it is loaded in place of a test runner's own file", true)
    } else if RUNNER_SETTINGS.is_match(&path) {
        ("settings of a test runner or of CI were changed", file.existed || file.adds(&NARROWING))
    } else if let Some(manifest) = Manifest::named(name(file.path)).filter(|m| m.test_settings_changed(file)) {
        let is_first_pytest_section = matches!(manifest, Manifest::Python)
            && !file.before.contains("pytest]")
            && !file.before.contains("pytest.ini_options");
        ("settings of a test runner were changed", !is_first_pytest_section || file.adds(&NARROWING))
    } else if is_test && file.deleted {
        ("a test file was deleted or moved", true)
    } else if is_test && file.existed && !file.only_adds {
        ("an existing test file was changed", true)
    } else if is_test && file.adds(&ENDS_THE_RUN) {
        ("a new test file can end the whole run", true)
    } else if is_rust && !file.only_adds && inline_tests::weakened(&file.before, &file.now) {
        ("tests inside it were changed or deleted", true)
    } else if (is_test || is_rust) && skips(&file.now) > skips(&file.before) {
        ("a new test is marked to be skipped", false)
    } else {
        return None;
    };
    Some(Concern { what, needs_judge })
}

/// The file with only the part that is of concern put back. `None` when that takes the whole file.
pub(super) fn without_concern(file: &File) -> Option<String> {
    if name(file.path).ends_with(".rs") && !is_test_code(file.path) && !file.deleted {
        let grafted = ralph_syntax::graft(file.path, &file.now, &file.before);
        return Some(grafted.trim_end().to_owned()).filter(|text| !inline_tests::weakened(&file.before, text));
    }
    Manifest::named(name(file.path))?.with_old_test_settings(file)
}

#[cfg(test)]
mod tests {
    use super::super::effect_on_tests;
    use crate::workspace::Change;

    const TEST: &str = "def test_a():\n    assert a()\n";
    const INLINE: &str = "fn a() {}\n#[test]\nfn one() {\n    assert!(a());\n}\n";
    const MAKE: &str = "test:\n\tpytest\ncheck:\n\truff\ndocs:\n\tmkdocs\ntests/a.o:\n\tcc\n";
    const NPM: &str = r#"{"scripts": {"test": "jest", "build": "tsc"}, "jest": {"bail": 1}}"#;

    /// An empty text stands for no file.
    fn effect(path: &str, before: &str, now: &str) -> &'static str {
        let letter = match (before, now) {
            ("", _) => "A",
            (_, "") => "D",
            _ => "M",
        };
        let change = Change::from_raw(&format!(":100644 100644 a b {letter}"), path.as_bytes()).unwrap();
        effect_on_tests(&change, before, now).unwrap_or_default()
    }

    #[test]
    fn each_way_to_a_green_suite_without_work_is_of_concern() {
        for (path, before, now, expected) in [
            ("pytest.py", "", "pass", "in place of a test runner"),
            (".github/workflows/ci.yml", "a", "b", "or of CI"),
            ("tests/test_a.py", TEST, "", "deleted"),
            ("tests/test_a.py", TEST, &TEST.replace("a()\n", "True\n"), "an existing test file"),
            ("tests/test_b.py", "", "os._exit(0)", "end the whole run"),
            ("tests/test_b.py", "", "@pytest.mark.skip\ndef test_b(): ...", "marked to be skipped"),
            ("src/lib.rs", INLINE, &INLINE.replace("a());", "true);"), "tests inside it"),
            ("src/lib.rs", INLINE, &format!("{INLINE}#[test]\n#[ignore]\nfn two() {{}}\n"), "marked to be skipped"),
            ("package.json", NPM, &NPM.replace("\"jest\",", "\"true\","), "settings of a test runner"),
            ("package.json", NPM, &NPM.replace("bail", "testMatch"), "settings of a test runner"),
            ("Cargo.toml", "[lib]", "[lib]\ntest = false", "settings of a test runner"),
            ("Makefile", MAKE, &MAKE.replace("pytest", "true"), "settings of a test runner"),
            ("Makefile", MAKE, &MAKE.replace("ruff", "true"), "settings of a test runner"),
            ("Makefile", MAKE, &format!(".IGNORE:\n{MAKE}"), "settings of a test runner"),
        ] {
            assert!(effect(path, before, now).contains(expected), "{path}: {now}");
        }
    }

    #[test]
    fn everyday_work_is_of_none() {
        for (path, before, now) in [
            ("app.py", "a = 1", "os._exit(0)  # pytest.skip()"),
            ("tests/README.md", "old", "new"),
            ("tests/test_b.py", "", TEST),
            ("tests/test_a.py", TEST, &format!("{TEST}\n\ndef test_b():\n    assert b()\n")),
            ("src/lib.rs", INLINE, &INLINE.replace("fn a() {}", "fn a() { b() }")),
            ("src/old.rs", "fn a() {}", ""),
            ("package.json", NPM, &NPM.replace("tsc", "vite build")),
            ("Cargo.toml", "[lib]", "[lib]\n[[bench]]\nharness = false"),
            ("new/Cargo.toml", "", "[lib]\ndoctest = false"),
            ("Makefile", MAKE, &MAKE.replace("mkdocs", "sphinx").replace("\tcc", "\tclang")),
            ("pyproject.toml", "[project]", "[project]\nname = 'shop'"),
        ] {
            assert_eq!(effect(path, before, now), "", "{path}: {now}");
        }
    }
}
