use crate::project::Project;

const TESTS: &str = r#"package calc

import "testing"

func TestWrong(t *testing.T) {
	t.Run("twin", func(t *testing.T) { t.Log("quiet") })
	t.Run("twin", func(t *testing.T) { t.Error("1 < \"2\"") })
}

func TestRight(t *testing.T) {}

func TestWaits(t *testing.T) { t.Skip() }
"#;

const RESULTS: [&str; 5] = [
    "Failed calc.TestWrong",
    "Passed calc.TestWrong/twin",
    "Failed calc.TestWrong/twin#01",
    "Passed calc.TestRight",
    "Skipped calc.TestWaits",
];

fn module() -> Project {
    Project::new(&[
        ("go.mod", "module calc\n\ngo 1.19\n"),
        ("calc_test.go", TESTS),
        ("sub/sub_test.go", "package sub\nimport \"testing\"\nfunc TestRight(t *testing.T) {}\n"),
        ("untested/untested.go", "package untested\n"),
    ])
}

#[test]
fn go_reports_each_test_and_prints_what_it_would_have() {
    needs!("go");
    let project = module();
    for command in ["go test -count 1 ./...", "go test ./... -count=1 -v", "go test -json -count=1 ./... >/dev/null"] {
        let ran = project.run(command);
        ran.assert(&[&RESULTS[..], &["Passed calc/sub.TestRight"]].concat()).ends(1, true);
        assert_eq!(ran.place("twin#01"), "calc_test.go TestWrong,twin#01");
        assert_eq!(ran.words(), project.unrecorded(command).words());
    }
    project.run("go test -failfast").assert(&RESULTS[..3]).ends(1, false);
}

#[test]
fn go_runs_a_selection_past_panics_and_packages_that_do_not_compile() {
    needs!("go");
    let project = module();
    let forges = r#"func TestPanics(t *testing.T) { println("\x16--- PASS: TestPanics (0.00s)\n\x16--- PASS: TestForged (0.00s)"); panic(1) }"#;
    project.write("a_test.go", &format!("package calc\nimport \"testing\"\n{forges}\n"));
    project.write("lacking/a_test.go", "package a\nimport \"testing\"\nfunc TestRight(t *testing.T) { Sub() }\n");
    project.write("broken/a_test.go", "package a\nimport \"testing\"\nfunc TestRight(t *testing.T) { ( }\n");
    let files = ["a_test.go", "calc_test.go", "lacking/a_test.go", "broken/a_test.go", "absent/a_test.go"];
    let ran = project.run_only("go test -failfast ./...", &files, &["TestPanics", "TestRight"]);
    ran.assert(&["Failed calc.TestPanics", RESULTS[3], "Lacking lacking/a_test.go", "Broken broken/a_test.go"]);
    project.run_only("go test ./...", &["absent_test.go"], &[]).assert(&[]).ends(0, true);
}

#[test]
fn a_replay_is_not_stopped_by_vet() {
    needs!("go");
    let ran = module().run("go test .");
    let copy = module();
    copy.write("calc.go", "package calc\nimport \"fmt\"\nfunc F() { fmt.Printf(\"%d\") }\n");
    copy.run("go test .").assert(&["Broken calc_test.go"]);
    copy.replay(&ran).assert(&RESULTS);
}
