//! What the tests that came with the work show.

use crate::{CODE, MENDED, TEST_HALF, TESTS, python, support::Project};
use ralph_evidence::{Findings, Untested, Why};
use std::time::Duration;

fn hollow(findings: &Findings) -> Vec<Why> {
    findings.hollow.iter().map(|test| test.why).collect()
}

#[test]
fn a_test_that_fails_on_the_old_code_is_evidence_for_one_run() {
    needs!("pytest");
    let project = python();
    let tests = format!("{TESTS}{TEST_HALF}\ndef test_even():\n    assert calc.half(4) == 2\n");
    let findings = project.examine(&[("calc.py", MENDED), ("test_calc.py", &tests)]);
    assert_eq!(findings.evidence, ["test_calc.py::test_half"]);
    assert_eq!(hollow(&findings), [Why::PassesOnOldCode]);
    assert_eq!((findings.is_tested(), findings.changed.len(), project.runs()), (true, 0, 1));
}

#[test]
fn code_alone_and_tests_alone_cost_no_run_and_show_nothing() {
    needs!("pytest");
    let project = python();
    for change in [("calc.py", MENDED), ("test_calc.py", &format!("{TESTS}{TEST_HALF}"))] {
        assert_eq!((project.examine(&[change]), project.runs()), (Findings::default(), 0));
    }
}

#[test]
fn a_test_of_a_new_name_must_fail_against_stubs() {
    needs!("pytest");
    let code = format!("{CODE}\ndef pair(n):\n    return [n, n]\n");
    for (body, why) in [
        ("assert calc.pair(1) == [1, 1]", None),
        ("assert calc.pair", Some(Why::PassesOnStubs)),
        ("assert hasattr(calc, 'pair')", Some(Why::PassesOnStubs)),
        ("list(calc.pair(1))", Some(Why::AssertsNothing)),
    ] {
        let project = python();
        let tests = format!("{TESTS}\ndef test_pair():\n    {body}\n");
        let findings = project.examine(&[("calc.py", &code), ("test_calc.py", &tests)]);
        assert_eq!((findings.is_tested(), hollow(&findings)), (why.is_none(), Vec::from_iter(why)), "{body}");
        assert!(project.runs() <= 2);
    }
}

#[test]
fn in_rust_a_missing_name_does_not_make_evidence_of_its_neighbours() {
    needs!("go");
    let lib = |code: &str, tests: &str| format!("{code}\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{tests}}}\n");
    let (one, test_one) = ("pub fn one() -> u8 { 1 }\n", "    #[test]\n    fn is_one() { assert_eq!(one(), 1); }\n");
    let manifest = "[package]\nname = 'p'\nversion = '0.1.0'\nedition = '2021'\n";
    let mut project = Project::new("cargo test", &[("Cargo.toml", manifest), ("src/lib.rs", &lib(one, test_one))]);
    project.env.push(("CARGO_TARGET_DIR".into(), project.root.join("target/shared").into()));
    let more =
        "    #[test]\n    fn is_two() { assert_eq!(two(), 2); }\n    #[test]\n    fn odd() { assert!(one() > 0); }\n";
    let new = lib(&format!("{one}pub fn two() -> u8 {{ 2 }}\n"), &format!("{test_one}{more}"));
    let findings = project.examine(&[("src/lib.rs", &new)]);
    assert!(matches!(&findings.evidence[..], [name] if name.ends_with("is_two")), "{findings:?}");
    assert_eq!((hollow(&findings), project.runs()), (vec![Why::PassesOnStubs], 2));
}

#[test]
fn in_go_a_missing_name_does_not_make_evidence_of_its_neighbours() {
    needs!("go");
    let code = "package p\n\nfunc One() int { return 1 }\n";
    let test = |name: &str, wrong: &str| {
        format!("\nfunc Test{name}(t *testing.T) {{\n\tif {wrong} {{\n\t\tt.Fail()\n\t}}\n}}\n")
    };
    let tests = format!("package p\n\nimport \"testing\"\n{}", test("One", "One() != 1"));
    let project =
        Project::new("go vet && go test", &[("go.mod", "module p\ngo 1.20\n"), ("p.go", code), ("p_test.go", &tests)]);
    let tests = tests + &test("Two", "Two() != 2") + &test("Odd", "One() == 0");
    let findings =
        project.examine(&[("p.go", &format!("{code}\nfunc Two() int {{ return 2 }}\n")), ("p_test.go", &tests)]);
    assert!(matches!(&findings.evidence[..], [name] if name.ends_with("TestTwo")), "{findings:?}");
    assert_eq!(hollow(&findings), [Why::PassesOnStubs]);
}

#[test]
fn a_linter_neither_counts_as_red_nor_keeps_the_tests_from_running() {
    needs!("pytest");
    for (assertion, is_tested) in [("half(3) == 1.5", true), ("half(4) == 2", false)] {
        let project = Project::new("! grep // calc.py && pytest -q", &[("calc.py", CODE), ("test_calc.py", TESTS)]);
        let tests = format!("{TESTS}\ndef test_half():\n    assert calc.{assertion}\n");
        let findings = project.examine(&[("calc.py", MENDED), ("test_calc.py", &tests)]);
        assert_eq!(findings.is_tested(), is_tested, "{findings:?}");
    }
}

#[test]
fn without_results_the_exit_code_is_used_and_that_is_said() {
    for (test, is_tested) in [("test $(sh answer.sh) = 42", true), ("sh answer.sh", false)] {
        let files = [("answer.sh", "echo 41\n"), ("tests/test_a.sh", "true\n")];
        let project = Project::new("for t in tests/*; do sh $t || exit; done", &files);
        let findings = project.examine(&[("answer.sh", "echo 42\n"), ("tests/test_b.sh", test)]);
        assert_eq!((findings.is_tested(), findings.exit_code_only), (is_tested, true), "{findings:?}");
        assert!(findings.notes[0].contains("exit code"));
    }
}

#[test]
fn a_check_that_passes_through_the_works_own_tests_is_told_from_the_users() {
    needs!("pytest");
    for (check, rests_on_them) in [
        ("pytest -q test_half.py", true),
        ("pytest -q test_calc.py && pytest -q test_half.py", true),
        ("pytest -q && ! grep // calc.py", false),
    ] {
        let mut project = Project::new(check, &[("calc.py", CODE), ("test_calc.py", TESTS)]);
        project.own = true;
        let findings = project.examine(&[("calc.py", MENDED), ("test_half.py", &format!("import calc\n{TEST_HALF}"))]);
        assert_eq!(findings.check_rests_on_new_tests, rests_on_them, "{check}");
    }
}

#[test]
fn probing_finds_the_hunk_that_no_test_notices() {
    needs!("pytest");
    let mut project = python();
    project.probe = Duration::from_secs(200);
    let code = format!("{MENDED}\n\n\ndef unused(n):\n    return n * 7\n");
    let findings = project.examine(&[("calc.py", &code), ("test_calc.py", &format!("{TESTS}{TEST_HALF}"))]);
    assert!(matches!(findings.untested[..], [Untested { start: 6..=10, end: 10, .. }]), "{findings:?}");
    assert_eq!((findings.is_tested(), findings.unprobed), (true, 0));
}

#[test]
fn probing_says_when_its_time_ran_out() {
    needs!("pytest");
    let mut project = python();
    project.probe = Duration::from_millis(1);
    let code = format!("{MENDED}\n\n\ndef unused(n):\n    return n * 7\n");
    let findings = project.examine(&[("calc.py", &code), ("test_calc.py", &format!("{TESTS}{TEST_HALF}"))]);
    assert_eq!((findings.is_tested(), findings.unprobed, findings.untested.len()), (true, 2, 0));
    assert!(findings.notes[0].contains("ran out"));
}
