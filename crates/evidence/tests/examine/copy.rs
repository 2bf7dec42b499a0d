//! The scratch copy runs its own code, with all that the project's tests need.

use crate::{CODE, MENDED, TEST_HALF, TESTS, python, support::Project};
use ralph_evidence::Why;
use std::time::Duration;

#[test]
fn a_test_that_is_red_only_because_of_where_it_runs_is_no_evidence() {
    needs!("pytest");
    for (assertion, seconds) in [("os.path.exists('../hooks')", 200), ("open('../project/../hooks/../here')", 0)] {
        let mut project = python();
        project.probe = Duration::from_secs(seconds);
        project.sh("touch ../here");
        let tests = format!("import os\n{TESTS}\ndef test_place():\n    assert {assertion}\n");
        let findings = project.examine(&[("calc.py", MENDED), ("test_calc.py", &tests)]);
        assert_eq!((findings.is_tested(), findings.hollow[0].why), (false, Why::RedInTheCopy), "{assertion}");
    }
}

#[test]
fn a_broken_copy_refuses_nothing() {
    needs!("pytest");
    let test = |expected| format!("import calc\n\ndef test_half():\n    open('../here')\n    assert {expected}\n");
    let project = Project::new("pytest -q", &[("calc.py", CODE), ("test_calc.py", &test("calc.half(3) == 1.5"))]);
    project.sh("touch ../here");
    let findings = project.examine(&[("calc.py", MENDED), ("test_calc.py", &test("1.5 == calc.half(3)"))]);
    assert!(findings.refusals.is_empty() && findings.is_left_to_judge(), "{findings:?}");
    assert!(findings.notes[0].contains("copy"));
}

#[test]
fn the_copy_has_ignored_files_and_a_repository() {
    needs!("pytest");
    let project = python();
    project.write(&[("settings.local", "x")]);
    let needs = "\ndef test_needs():\n    assert open('settings.local').read() == 'x'\n    \
                 assert 'calc.py' in subprocess.check_output(['git', 'ls-files'], text=True)\n";
    let findings =
        project.examine(&[("calc.py", MENDED), ("test_calc.py", &format!("import subprocess\n{TESTS}{needs}"))]);
    assert_eq!(findings.hollow[0].why, Why::PassesOnOldCode);
}

#[test]
fn an_editable_install_does_not_bring_in_the_checkouts_code() {
    needs!("pytest");
    let files = [
        ("pyproject.toml", "[project]\nname = 'calc'\n"),
        ("src/calc/__init__.py", CODE),
        ("tests/test_calc.py", TESTS),
    ];
    let project = Project::new("env.local/bin/python -m pytest -q", &files);
    project.sh(concat!(
        "python3 -m venv --without-pip env.local && cd env.local/lib/*/site-packages",
        " && echo $OLDPWD/src > editable.pth",
        " && pytest -VV | sed -n 's|.*imported from \\(.*\\)/pytest/__init__.py|\\1|p' > pytest.pth",
    ));
    let findings =
        project.examine(&[("src/calc/__init__.py", MENDED), ("tests/test_calc.py", &format!("{TESTS}{TEST_HALF}"))]);
    assert_eq!(findings.evidence, ["tests/test_calc.py::test_half"]);
}

#[test]
fn a_workspace_link_leads_to_the_copys_package() {
    needs!("npm");
    let test =
        |body: &str| format!("const assert = require('assert');\nrequire('node:test')('sum', () => {{ {body} }});\n");
    let files = [("packages/calc/index.js", "exports.two = () => 1;\n"), ("a.test.js", &test("assert(1 < 2)"))];
    let project = Project::new("node --test", &files);
    project.write(&[("node_modules/two/index.js", "module.exports = 2;\n")]);
    project.sh("mkdir node_modules/@p && ln -s ../../packages/calc node_modules/@p/calc");
    let new_test = test("assert.equal(require('@p/calc').two(), require('two'))");
    let findings = project.examine(&[("packages/calc/index.js", "exports.two = () => 2;\n"), ("b.test.js", &new_test)]);
    assert_eq!((findings.evidence.len(), project.runs()), (1, 1), "{findings:?}");
}

#[test]
fn nothing_of_an_earlier_task_misleads_a_later_one() {
    needs!("pytest");
    let project = Project::new("pytest -q", &[("n.py", "N = 0\n"), ("gone.txt", "x")]);
    for n in 1..4 {
        let tests = format!(
            "import n, os\n\ndef test_{n}():\n    assert n.N == {n}\n\n\
             def test_same_{n}():\n    assert n.N >= {n} - 1 and ({n} < 3 or not os.path.exists('gone.txt'))\n"
        );
        let code = format!("N = {n}\n");
        let mut files = vec![("n.py", &*code), ("test_n.py", &*tests)];
        files.extend((n == 2).then_some(("gone.txt", "")));
        assert_eq!(project.examine(&files).evidence, [format!("test_n.py::test_{n}")]);
    }
}
