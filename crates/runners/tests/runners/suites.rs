use crate::project::Project;
use ralph_runners::{find_suites, uncovered};
use std::path::Path;

const PYTEST: &str = "def test_a(): pass";
const UNITTEST: &str = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass";
const NODE: &str = "const { test } = require('node:test');\ntest('a', () => {});";
const GO: &str = "package a\nimport \"testing\"\nfunc TestA(t *testing.T) {}";

fn commands(project: &Project, has_pytest: bool) -> Vec<String> {
    find_suites(&project.root, &project.files(), &|_| has_pytest).into_iter().map(|suite| suite.command).collect()
}

#[test]
fn the_commands_that_are_found_run_every_test() {
    needs!("pytest", "go", "node");
    let runs = |files: &[(&str, &str)], has_pytest, expected: &[&str]| {
        let project = Project::new(files);
        assert_eq!(commands(&project, has_pytest), expected);
        let files = project.files();
        assert!(!uncovered(&project.root, &files, []).is_empty());
        let runs: Vec<_> = expected.iter().map(|command| project.run(command).ends(0, true).results.clone()).collect();
        assert_eq!(uncovered(&project.root, &files, &runs), [] as [&Path; 0]);
    };
    runs(&[("toolz/tests/test_a.py", PYTEST), ("lib/b_test.py", PYTEST)], true, &["PYTHONPATH=. pytest"]);
    runs(&[("setup.cfg", "[tool:pytest]"), ("a/test_a.py", UNITTEST)], false, &["pytest"]);
    runs(&[("my api/tox.ini", "[pytest]"), ("my api/test_a.py", PYTEST)], true, &["cd 'my api' && pytest"]);
    let packaged = [("a/__init__.py", ""), ("a/tests.py", UNITTEST), ("tests/test_b.py", UNITTEST)];
    runs(&packaged, false, &["python3 -m unittest discover", "python3 -m unittest discover -s tests"]);
    runs(&[("src/a.test.js", NODE), ("src/b.spec.js", NODE)], true, &["node --test", "node --test src/b.spec.js"]);
    runs(&[("api/go.mod", "module a"), ("api/a/a_test.go", GO)], true, &["cd api && go test ./..."]);
}

#[test]
fn unittest_runs_in_the_projects_environment_although_the_machine_has_pytest() {
    let project = Project::new(&[("test_a.py", UNITTEST)]);
    assert_eq!(project.unrecorded("python3 -m venv --without-pip .venv").code, 0);
    let command = ".venv/bin/python -m unittest discover";
    assert_eq!(commands(&project, true), [command]);
    assert_eq!(project.run(command).ends(0, true).results.tests.len(), 1);
}

#[test]
fn manifests_decide_where_a_command_runs() {
    let script = r#"{"scripts": {"test": "jest"}}"#;
    let project = Project::new(&[
        ("core/Cargo.toml", "[workspace]"),
        ("core/a/Cargo.toml", "[package]"),
        ("core/a/src/lib.rs", "#[test]\nfn a() {}"),
        ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#),
        ("yarn.lock", ""),
        ("web/package.json", script),
        ("web/a.test.ts", "it('a', () => {});"),
        ("ui/package.json", r#"{"devDependencies": {"vitest": "4"}}"#),
        ("ui/a.test.ts", "it('a', () => {});"),
        ("vendor/test_a.py", PYTEST),
        ("test_data.py", "ROWS = []"),
    ]);
    let expected = ["cd core && cargo test --workspace", "cd web && yarn test", "cd ui && npx --no-install vitest run"];
    assert_eq!(commands(&project, true), expected);
}

#[test]
fn a_file_that_no_check_ran_is_uncovered() {
    let project =
        Project::new(&[("test_a.py", UNITTEST), ("test_broken.py", "def test("), ("more/test_b.py", UNITTEST)]);
    let ran = project.run("python3 -m unittest");
    assert_eq!(uncovered(&project.root, &project.files(), [&ran.results]), [Path::new("more/test_b.py")]);
}
