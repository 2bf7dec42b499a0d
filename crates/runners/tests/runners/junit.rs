use crate::project::Project;
use ralph_runners::{Hooks, Request};

const REPORT: &str = r#"<?xml version="1.0"?>
<testsuites><testsuite name="Calc" file="spec/calc.rb">
  <testcase name="twin"/>
  <testcase name="twin"><failure message="1 &lt; 2"/></testcase>
  <testcase classname="Other" name="lacks"><error type="NoMethodError">undefined method</error></testcase>
  <testcase name="waits"><skipped/></testcase>
</testsuite></testsuites>"#;

#[test]
fn only_the_reports_that_this_run_wrote_are_read() {
    let mut project = Project::new(&[("report", REPORT), ("build/old.xml", &REPORT.replace("Calc", "Old"))]);
    project.reports = vec!["build/**/*.xml".into()];
    project.run("true").assert(&[]).ends(0, false);
    let ran = project.run("mkdir build/a && cp report build/a/new.xml");
    ran.assert(&["Failed Calc.twin", "Passed Calc.twin #2", "Missing Other.lacks", "Skipped Calc.waits"]).ends(0, true);
    assert_eq!(ran.place("waits"), "spec/calc.rb waits");
    project.run("head -c 90 report >build/a/new.xml").assert(&[]).ends(0, false);
}

#[test]
fn a_test_that_a_hook_recorded_counts_once() {
    needs!("pytest");
    let mut project = Project::new(&[("test_a.py", "def test_a(): pass")]);
    project.reports = vec!["junit.xml".into()];
    project.run("pytest --junitxml=junit.xml").assert(&["Passed test_a.py::test_a"]).ends(0, true);
}

#[test]
fn a_bad_glob_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let request =
        Request { root: folder.path(), out_dir: folder.path(), env: &[], only: None, reports: &["a[".into()] };
    let error = Hooks::install(folder.path()).unwrap().record(request).unwrap_err();
    assert!(error.cause.contains("`a[` is not a glob"), "{error}");
}
