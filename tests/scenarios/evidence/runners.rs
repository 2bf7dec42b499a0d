//! Red, then green, with no setting, under each runner that Ralph knows.

use super::{CALC, FILE, Files, MENDED, TEST_HALF, TESTS, attempt, project_of, shown};
use crate::support::{PASS, Project, runners};
use serde_json::json;

#[track_caller]
fn is_tested(project: &Project, work: Files, flags: &[&str], test: &str) {
    attempt(project, work, PASS, &[flags, &["--probe", "0"]].concat()).exits(0).says("every task is proven done");
    let task = shown(project, "t1");
    assert_eq!((&task["grade"], &task["changed_tests"]), (&json!("tested"), &json!([])), "{task}");
    let [only] = &task["tests"].as_array().unwrap()[..] else { panic!("{task}") };
    assert!(only.as_str().unwrap().ends_with(test), "{only}");
    assert!(project.git("log -1 --format=%B").contains("Ralph-Grade: tested"));
    assert_eq!(project.git("status --porcelain"), "");
}

fn one_task(files: Files) -> Project {
    project_of(&[json!({})], files)
}

#[test]
fn pytest_behind_make_beside_a_linter_that_dislikes_the_old_code() {
    needs!("pytest");
    let makefile =
        "test:\n\t! grep -q test_half tests/test_calc.py || ! grep -q // calc.py\n\tPYTHONPATH=. pytest -q\n";
    let project = one_task(&[("calc.py", CALC), (FILE, TESTS), ("Makefile", makefile)]);
    let work = [("calc.py", MENDED), (FILE, &format!("{TESTS}{TEST_HALF}"))];
    is_tested(&project, &work, &["--check", "make test"], "::test_half");
}

#[test]
fn pytest_with_tests_inside_the_package() {
    needs!("pytest");
    let tests = TESTS.replace("import calc", "from toolz import calc");
    let empty = [("toolz/__init__.py", "\n"), ("toolz/tests/__init__.py", "\n")];
    let project = one_task(&[&empty[..], &[("toolz/calc.py", CALC), ("toolz/tests/test_calc.py", &tests)]].concat());
    let work = [("toolz/calc.py", MENDED), ("toolz/tests/test_calc.py", &format!("{tests}{TEST_HALF}"))];
    is_tested(&project, &work, &[], "toolz/tests/test_calc.py::test_half");
}

#[test]
fn unittest() {
    needs!("pytest");
    let tests = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_double(self): self.assertEqual(calc.double(2), 4)\n";
    let project = one_task(&[("calc.py", CALC), ("test_calc.py", tests)]);
    let more = format!("{tests}    def test_half(self): self.assertEqual(calc.half(3), 1.5)\n");
    is_tested(
        &project,
        &[("calc.py", MENDED), ("test_calc.py", &more)],
        &["--check", "python3 -m unittest"],
        "test_half",
    );
}

/// The new function does not exist before the work, so its test has to fail against a stub too.
fn javascript(script: &str, imports: &str) {
    let code = "exports.double = (n) => n * 2;\n";
    let tests = format!("{imports}\nit('doubles', () => {{ assert.equal(calc.double(2), 4); }});\n");
    let package = json!({"name": "calc", "scripts": {"test": script}}).to_string();
    let project = one_task(&[("package.json", &package), ("calc.js", code), ("test/calc.test.js", &tests)]);
    std::os::unix::fs::symlink(runners().join("node_modules"), project.root.join("node_modules")).unwrap();
    let code = format!("{code}exports.half = (n) => n / 2;\n");
    let tests = format!("{tests}it('halves', () => {{ assert.equal(calc.half(3), 1.5); }});\n");
    is_tested(&project, &[("calc.js", &code), ("test/calc.test.js", &tests)], &[], "halves");
}

const REQUIRES: &str = "const assert = require('assert');\nconst calc = require('../calc');";

#[test]
fn jest() {
    needs!("jest", "pytest");
    javascript("jest", REQUIRES);
}

#[test]
fn mocha() {
    needs!("mocha", "pytest");
    javascript("mocha", REQUIRES);
}

#[test]
fn node() {
    needs!("npm", "pytest");
    javascript("node --test", &format!("{REQUIRES}\nconst {{ it }} = require('node:test');"));
}

#[test]
fn vitest() {
    needs!("pytest", "vitest");
    let imports = "import assert from 'assert';\nimport { it } from 'vitest';\nimport calc from '../calc.js';";
    javascript("vitest run", imports);
}

fn rust(flags: &[&str]) {
    let manifest = "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n";
    let lib = |code: &str, test: &str| {
        format!(
            "pub fn double(n: i32) -> i32 {{ n * 2 }}\n{code}\n#[cfg(test)]\nmod tests {{\n    use super::*;\n    #[test]\n    fn doubles() {{ assert_eq!(double(2), 4); }}\n{test}}}\n"
        )
    };
    let project = one_task(&[("Cargo.toml", manifest), ("src/lib.rs", &lib("", ""))]);
    let work =
        lib("pub fn half(n: i32) -> i32 { n / 2 }\n", "    #[test]\n    fn halves() { assert_eq!(half(4), 2); }\n");
    is_tested(&project, &[("src/lib.rs", &work)], flags, "halves");
    // The checkout's own build is of the work, and not of a stub.
    project.sh("cargo test -q --lib");
}

#[test]
fn cargo_with_inline_tests() {
    needs!("go", "pytest");
    rust(&[]);
}

#[test]
fn nextest() {
    needs!("cargo-nextest", "go", "pytest");
    rust(&["--check", "cargo nextest run"]);
}

#[test]
fn go() {
    needs!("go", "pytest");
    let (code, tests) =
        ("package calc\n\nfunc Double(n int) int { return n * 2 }\n", "package calc\n\nimport \"testing\"\n");
    let test = |name: &str, wrong: &str| {
        format!("\nfunc Test{name}(t *testing.T) {{\n\tif {wrong} {{\n\t\tt.Fail()\n\t}}\n}}\n")
    };
    let tests = format!("{tests}{}", test("Double", "Double(2) != 4"));
    let project = one_task(&[("go.mod", "module calc\n\ngo 1.21\n"), ("calc.go", code), ("calc_test.go", &tests)]);
    let code = format!("{code}\nfunc Half(n int) int {{ return n / 2 }}\n");
    is_tested(
        &project,
        &[("calc.go", &code), ("calc_test.go", &(tests + &test("Half", "Half(4) != 2")))],
        &[],
        "TestHalf",
    );
}

const SHELL_TEST: &str = "test \"$(sh half.sh 4)\" = 2\n";

#[test]
fn any_runner_that_writes_junit() {
    needs!("pytest");
    let runner = r#"failed=0; echo '<testsuite>' > report.xml
for t in tests/*.sh; do
  if sh $t; then result=; else result='<failure message="wrong"/>'; failed=1; fi
  echo "<testcase name=\"$t\" file=\"$t\">$result</testcase>" >> report.xml
done; echo '</testsuite>' >> report.xml; exit $failed
"#;
    let project = one_task(&[("run", runner), ("half.sh", "echo 0\n"), ("tests/old.sh", "true\n")]);
    let work = [("half.sh", "echo $(($1 / 2))\n"), ("tests/half.sh", SHELL_TEST)];
    is_tested(&project, &work, &["--check", "sh run", "--test-report", "*.xml"], "tests/half.sh");
    project.ralph(&["verify"]).exits(0).says("✓ tested");
}

#[test]
fn any_other_runner_is_read_by_its_exit_code_and_the_user_is_told() {
    needs!("pytest");
    let project = one_task(&[("half.sh", "echo 0\n"), ("tests/old.sh", "true\n")]);
    let work = [("half.sh", "echo $(($1 / 2))\n"), ("tests/half.sh", SHELL_TEST)];
    is_tested(&project, &work, &["--check", "for t in tests/*.sh; do sh $t || exit 1; done"], "tests/half.sh");
    project.ralph(&["show"]).exits(0).says("only its exit code was used");
}
