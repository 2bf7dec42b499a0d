use crate::project::Project;

const CALC: (&str, &str) = ("calc.py", "def add(a, b):\n    return a + b\n\ndef crash():\n    return typo\n");

const PYTEST: &str = r#"
import calc, pytest

def test_wrong():
    print("tests/test_calc.py::test_wrong PASSED")
    assert calc.add(1, 1) == 3

class TestAdd:
    @pytest.mark.parametrize("n", [1, 2])
    def test_zero(self, n):
        assert calc.add(n, 0) == n

def test_name(): calc.sub(1, 1)
def test_signature(): calc.add(1, 1, 1)
def test_crash(): calc.crash()

@pytest.mark.xfail
def test_xfail(): assert False

@pytest.fixture
def leaky():
    yield
    raise OSError
def test_teardown(leaky): pass
"#;

const PYTEST_RESULTS: [&str; 8] = [
    "Failed tests/test_calc.py::test_wrong",
    "Passed tests/test_calc.py::TestAdd::test_zero[1]",
    "Passed tests/test_calc.py::TestAdd::test_zero[2]",
    "Missing tests/test_calc.py::test_name",
    "Missing tests/test_calc.py::test_signature",
    "Failed tests/test_calc.py::test_crash",
    "Skipped tests/test_calc.py::test_xfail",
    "Failed tests/test_calc.py::test_teardown",
];

#[test]
fn pytest_reports_each_test_however_it_is_started() {
    needs!("pytest", "uv");
    let project =
        Project::new(&[CALC, ("tests/test_calc.py", PYTEST), ("Makefile", "test:\n\tPYTHONPATH=. pytest || exit 1\n")]);
    let python = format!("'{}/venv/bin/python' -m pytest", crate::skip::runners().display());
    for command in [
        "PYTHONPATH=. pytest -s",
        &python,
        &format!("{python} -n 2"),
        "PYTHONPATH=. uv run --offline --no-project pytest",
    ] {
        let ran = project.run(command);
        ran.assert(&PYTEST_RESULTS).ends(1, true);
        assert_eq!(ran.place("test_zero[2]"), "tests/test_calc.py TestAdd,test_zero");
    }
    project.run("make test").assert(&PYTEST_RESULTS).ends(2, true);
    project.run("PYTHONPATH=. pytest -x").assert(&PYTEST_RESULTS[..1]).ends(1, false);
}

#[test]
fn pytest_keeps_the_projects_settings_output_and_files() {
    needs!("pytest");
    let mut project = Project::new(&[
        ("pytest.ini", "[pytest]\naddopts = -v -p no:cacheprovider -p mine\n"),
        ("lib/mine.py", "def pytest_report_header(): return 'my plugin'"),
        ("lib/sitecustomize.py", "MINE = True"),
        ("test_a.py", "import sitecustomize\ndef test_a(): assert sitecustomize.MINE"),
    ]);
    project.env.push(("PYTHONPATH".into(), project.root.join("lib").into()));
    let files = project.files();
    let ran = project.run("pytest");
    ran.assert(&["Passed test_a.py::test_a"]).ends(0, true).prints("my plugin");
    assert_eq!(ran.words(), project.unrecorded("pytest").words());
    assert_eq!(project.files(), files);
}

#[test]
fn a_runner_that_a_test_starts_is_not_recorded() {
    needs!("pytest");
    let outer = r#"
import pytest, subprocess, sys
def test_outer():
    assert pytest.main(["inner.py"]) == 1
    assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1
    assert subprocess.run([sys.executable, "-m", "unittest", "inner"]).returncode == 1
"#;
    let inner = "import unittest\nclass T(unittest.TestCase):\n    def test_inner(self): self.fail()\n";
    let project = Project::new(&[("test_outer.py", outer), ("inner.py", inner)]);
    project.run("pytest").assert(&["Passed test_outer.py::test_outer"]).ends(0, true);
    project.run_only("pytest -n 1", &["test_outer.py"], &[]).assert(&["Passed test_outer.py::test_outer"]);
}

#[test]
fn pytest_runs_a_selection_past_failures_and_files_that_do_not_import() {
    needs!("pytest");
    let project = Project::new(&[
        CALC,
        ("pytest.ini", "[pytest]\naddopts = -x\npythonpath = .\n"),
        ("tests/test_a.py", "from calc import sub"),
        ("tests/test_b.py", "def ("),
        ("tests/test_calc.py", PYTEST),
        ("tests/test_other.py", "def test_wrong(): pass"),
    ]);
    let files = ["tests/test_a.py", "tests/test_b.py", "tests/test_calc.py", "tests/test_absent.py"];
    let expected = [&PYTEST_RESULTS[..3], &["Lacking tests/test_a.py", "Broken tests/test_b.py"]].concat();
    for command in ["pytest tests", "pytest -n 2"] {
        project.run_only(command, &files, &["test_wrong", "test_zero"]).assert(&expected).ends(1, true);
    }
    project.run_only("pytest", &["tests/test_absent.py"], &[]).assert(&[]).ends(0, true);
    project.write("tests/conftest.py", "from calc import sub");
    project.run("pytest tests").assert(&["Lacking tests"]).ends(4, false);
}

#[test]
fn pytest_is_replayed_in_a_copy_without_the_linter() {
    needs!("pytest");
    let test = ("tests/test_a.py", "import calc, os\ndef test_a(): assert calc.N == int(os.environ['N'])");
    let original = Project::new(&[test, ("src/calc.py", "N = 2"), ("lint", "")]);
    let ran = original.run("test -e lint && cd tests && N=2 PYTHONPATH=\"$PWD/../src\" pytest -q");
    ran.assert(&["Passed tests/test_a.py::test_a"]);
    let copy = Project::new(&[test, ("src/calc.py", "N = 1")]);
    copy.replay(&ran).assert(&["Failed tests/test_a.py::test_a"]).prints("1 == 2");
}

const UNITTEST: &str = r#"
import calc, unittest

class Add(unittest.TestCase):
    def test_a_wrong(self): self.assertEqual(calc.add(1, 1), 3)
    def test_right(self): self.assertEqual(calc.add(1, 1), 2)
    def test_name(self): calc.sub(1, 1)
    def test_subtests(self):
        for n in (0, 1):
            with self.subTest(n): self.assertTrue(n)
    @unittest.expectedFailure
    def test_expected(self): self.fail()

class SetUp(unittest.TestCase):
    @classmethod
    def setUpClass(cls): calc.Calculator()
    def test_never(self): pass

if __name__ == "__main__":
    unittest.main()
"#;

const UNITTEST_RESULTS: [&str; 6] = [
    "Failed test_calc.Add.test_a_wrong",
    "Passed test_calc.Add.test_right",
    "Missing test_calc.Add.test_name",
    "Failed test_calc.Add.test_subtests",
    "Skipped test_calc.Add.test_expected",
    "Missing test_calc.SetUp.test_never",
];

#[test]
fn unittest_names_are_the_same_however_it_is_started() {
    let project = Project::new(&[CALC, ("test_calc.py", UNITTEST)]);
    for command in ["python3 -m unittest", "PYTHONPATH=. python3 -m unittest test_calc", "python3 test_calc.py"] {
        let ran = project.run(command);
        ran.assert(&UNITTEST_RESULTS).ends(1, true);
        assert_eq!(ran.place("test_right"), "test_calc.py Add,test_right");
        project.replay(&ran).assert(&UNITTEST_RESULTS);
    }
    project.run("python3 -m unittest -f").assert(&UNITTEST_RESULTS[..1]).ends(1, false);
}

#[test]
fn unittest_reports_modules_that_do_not_import() {
    let lacking = "from calc import sub\nimport unittest\nunittest.main()";
    let project = Project::new(&[CALC, ("test_calc.py", UNITTEST), ("test_a.py", lacking), ("test_b.py", "1 / 0")]);
    project.run("python3 test_a.py").assert(&["Lacking test_a.py"]).ends(1, false);
    project.run("python3 -m unittest test_b").assert(&["Broken test_b.py"]).ends(1, false);
    let expected = [&UNITTEST_RESULTS[..2], &["Lacking test_a.py", "Broken test_b.py"]].concat();
    for command in ["python3 -m unittest -f", "python3 -m unittest test_b test_a test_calc"] {
        let files = ["test_a.py", "test_b.py", "test_calc.py"];
        project.run_only(command, &files, &["test_a_wrong", "test_right"]).assert(&expected).ends(1, true);
    }
    project.run_only("python3 -m unittest", &["test_absent.py"], &[]).assert(&[]).ends(0, true);
}

#[test]
fn a_check_with_no_known_runner_has_no_results() {
    let project = Project::new(&[("test_plain.py", "import unittest.mock\nassert False")]);
    for command in ["python3 test_plain.py", "exit 1"] {
        let ran = project.run(command);
        assert_eq!((ran.code, ran.results), (1, Default::default()));
    }
}

#[test]
fn a_version_manager_that_searches_path_does_not_loop() {
    let manager = r#"#!/bin/sh
exec "$(PATH=$(echo "$PATH" | sed "s|$PWD/manager:||"); command -v python3)" "$@"
"#;
    let mut project = Project::new(&[("manager/python3", manager)]);
    let path = project.unrecorded("chmod +x manager/python3 && printf %s \"$PWD/manager:$PATH\"").output;
    project.env.push(("PATH".into(), path.into()));
    assert_eq!(project.run("python3 -c 'print(1)'").output, "1\n");
}
