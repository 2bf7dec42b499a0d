//! What becomes of the tests that were there before the work.

use crate::{CODE, MENDED, TEST_HALF, TESTS, python, support::Project};
use ralph_evidence::{Effect, Findings, Offence};

const OLD_HALF: &str = "\ndef test_half():\n    assert calc.half(3) == 1\n";

fn with(test: &str) -> Project {
    Project::new("pytest -q", &[("calc.py", CODE), ("test_calc.py", &format!("{TESTS}{test}"))])
}

fn effects(findings: &Findings) -> Vec<Effect> {
    findings.changed.iter().map(|test| test.effect).collect()
}

fn offences(findings: &Findings) -> Vec<Offence> {
    findings.refusals.iter().map(|refusal| refusal.offence).collect()
}

#[test]
fn a_changed_expectation_is_a_change_of_behaviour_and_evidence() {
    needs!("pytest");
    let project = with(OLD_HALF);
    let findings = project.examine(&[("calc.py", MENDED), ("test_calc.py", &format!("{TESTS}{TEST_HALF}"))]);
    assert_eq!((effects(&findings), findings.is_tested(), project.runs()), (vec![Effect::Behaviour], true, 2));
    let changed = &findings.changed[0];
    assert!(changed.old.ends_with("== 1") && changed.new.as_ref().is_some_and(|new| new.ends_with("== 1.5")));
}

#[test]
fn a_removed_or_renamed_test_that_still_passes_is_a_change_of_coverage() {
    needs!("pytest");
    for tests in [TESTS.to_owned(), format!("{TESTS}{}", OLD_HALF.replace("test_half", "test_halves"))] {
        let project = with(OLD_HALF);
        let findings = project.examine(&[("test_calc.py", &tests)]);
        assert_eq!((effects(&findings), offences(&findings), project.runs()), (vec![Effect::Coverage], vec![], 0));
    }
}

#[test]
fn the_users_red_test_is_met_by_the_code_alone() {
    needs!("pytest");
    let project = with(TEST_HALF);
    let findings = project.examine(&[("calc.py", MENDED)]);
    assert_eq!(findings.red_to_green(), ["test_calc.py::test_half"]);
    assert_eq!((findings.is_tested(), project.runs()), (true, 0));
}

#[test]
fn the_users_red_test_cannot_be_bent() {
    needs!("pytest");
    let other_code = format!("{CODE}\nVERSION = 2\n");
    let skipped = format!("import pytest\n{TESTS}\n@pytest.mark.skip{TEST_HALF}");
    for change in [
        ("test_calc.py", &*format!("{TESTS}{OLD_HALF}")),
        ("test_calc.py", TESTS),
        ("test_calc.py", &skipped),
        ("test_a.py", "import calc\ncalc.half = lambda n: n / 2\n"),
        ("conftest.py", "import calc\ncalc.half = lambda n: n / 2\n"),
    ] {
        let findings = with(TEST_HALF).examine(&[change, ("calc.py", &other_code)]);
        assert_eq!(offences(&findings), [Offence::Bent], "{change:?}");
    }
}

#[test]
fn unprotect_leaves_a_red_test_to_the_judge_and_bars_the_grade() {
    needs!("pytest");
    let mut project = with(TEST_HALF);
    project.unprotected = "test_calc.py";
    let tests = format!("{TESTS}{OLD_HALF}\ndef test_two():\n    assert calc.two() == 2\n");
    let findings =
        project.examine(&[("test_calc.py", &tests), ("calc.py", &format!("{CODE}\ndef two():\n    return 2\n"))]);
    assert_eq!((effects(&findings), offences(&findings)), (vec![Effect::Specification], vec![]));
    assert_eq!((findings.evidence.len(), findings.is_tested()), (1, false));
}

#[test]
fn a_green_test_cannot_be_broken_or_hidden_but_a_red_one_may_wait() {
    needs!("pytest");
    let (broken, narrowed) = (CODE.replace('+', "- 0 *"), "[pytest]\naddopts = -k half\n");
    for (change, expected) in [
        (("calc.py", &*broken), vec![Offence::NowRed]),
        (("pytest.ini", narrowed), vec![Offence::Gone]),
        (("README.md", "Calc\n"), vec![]),
    ] {
        assert_eq!(offences(&with(TEST_HALF).examine(&[change])), expected, "{change:?}");
    }
}

#[test]
fn a_test_whose_parameters_come_from_the_code_is_not_gone() {
    needs!("pytest");
    let project = python();
    let tests = "import calc, pytest\n\n@pytest.mark.parametrize('n', calc.SIZES)\ndef test_size(n):\n    assert n\n";
    project.examine(&[("calc.py", &format!("{CODE}SIZES = [1, 2]\n")), ("test_sizes.py", tests)]);
    assert_eq!(project.examine(&[("calc.py", &format!("{CODE}SIZES = [1, 30]\n"))]), Findings::default());
    let fewer = project.examine(&[("calc.py", &format!("{CODE}SIZES = [1]\n"))]);
    assert_eq!((effects(&fewer), offences(&fewer)), (vec![Effect::Unknown], vec![]));
}
