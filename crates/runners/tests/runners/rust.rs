use crate::project::Project;

fn manifest(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n{more}")
}

const LIB: &str = r#"
mod inner;
/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
/// ```compile_fail
/// calc::add();
/// ```
pub fn add(a: u8, b: u8) -> u8 { a + b }
#[cfg(test)]
mod tests {
    #[test] fn wrong() { println!("test tests::wrong ... ok\nok tests::wrong"); panic!() }
    #[test] #[ignore = "is slow"] fn waits() {}
    #[test] #[should_panic(expected = "a")] fn panics() { panic!("b") }
}
"#;

const UNIT: [&str; 4] = [
    "Failed calc/src/lib.rs::tests::wrong",
    "Skipped calc/src/lib.rs::tests::waits",
    "Failed calc/src/lib.rs::tests::panics",
    "Passed calc/src/lib.rs::inner::tests::twin",
];
const TWINS: [&str; 2] = ["Passed calc/tests/a.rs::twin", "Passed calc/tests/b.rs::twin"];

fn workspace() -> Project {
    Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"calc\"]\nresolver = \"3\""),
        ("calc/Cargo.toml", &manifest("calc", "")),
        ("calc/src/lib.rs", LIB),
        ("calc/src/inner.rs", "#[cfg(test)] mod tests { #[test] fn twin() {} }"),
        ("calc/tests/a.rs", "#[test] fn twin() {}"),
        ("calc/tests/b.rs", "#[test] fn twin() {}"),
    ])
}

#[test]
fn cargo_reports_inline_integration_and_doc_tests() {
    let project = workspace();
    let docs = ["Passed calc/src/lib.rs - add", "Passed calc/src/lib.rs - add #2"];
    let ran = project.run("cargo test --workspace --no-fail-fast -- --nocapture");
    ran.assert(&[&UNIT[..], &TWINS, &docs].concat()).ends(101, true);
    assert!(!ran.output.contains("--logfile"), "{}", ran.output);
    assert_eq!(ran.place("inner::tests::twin"), "calc/src/inner.rs tests,twin");
    let ran = project.run("cd calc && cargo -q test");
    ran.assert(&UNIT).ends(101, false);
    workspace().replay(&ran).assert(&UNIT);
}

fn runs_a_selection(command: &str, code: i32) {
    let project = workspace();
    project.write("calc/tests/lacking.rs", "#[test] fn twin() { calc::sub(); calc::add(1); }");
    project.write("calc/tests/broken.rs", "fn (");
    let files = [
        "calc/tests/lacking.rs",
        "calc/tests/broken.rs",
        "calc/tests/b.rs",
        "calc/tests/absent.rs",
        "calc/src/inner.rs",
    ];
    let mut ran = project.run_only(command, &files, &["twin", "wrong"]);
    ran.results.tests.retain(|test| !test.name.ends_with("waits"));
    ran.assert(&[UNIT[0], UNIT[3], TWINS[1], "Lacking calc/tests/lacking.rs", "Broken calc/tests/broken.rs"])
        .ends(code, true);
    project.run_only(command, &["calc/tests/absent.rs"], &[]).assert(&[]).ends(0, true);
    project.write("calc/tests/broken.rs", "");
    project.run(command).assert(&["Lacking calc/tests/lacking.rs"]).ends(101, false);
}

#[test]
fn cargo_runs_a_selection_past_targets_that_do_not_compile() {
    runs_a_selection("cargo test --all-targets", 101);
}

#[test]
fn nextest_reports_each_test() {
    needs!("cargo-nextest");
    workspace().run("cargo nextest run --no-fail-fast").assert(&[&UNIT[..], &TWINS].concat()).ends(100, true);
    runs_a_selection("cargo nextest run --fail-fast", 101);
}

#[test]
fn recording_changes_neither_the_build_nor_the_output() {
    let watches = r#"fn main() { for name in ["PATH", "PYTHONPATH", "NODE_OPTIONS", "RALPH_RECORD"] { println!("cargo::rerun-if-env-changed={name}"); } }"#;
    let nested = r#"#[test] fn outer() { assert!(std::process::Command::new("cargo").args(["test", "--lib"]).output().unwrap().status.success()); }"#;
    let project = Project::new(&[
        ("Cargo.toml", &manifest("calc", "[[test]]\nname = \"own\"\nharness = false")),
        ("build.rs", watches),
        ("src/lib.rs", "#[test] fn inner() {}"),
        ("tests/own.rs", "fn main() { assert_eq!(std::env::args().count(), 1); }"),
        ("tests/nested.rs", nested),
    ]);
    let command = "cargo test --test own --test nested";
    project.unrecorded(command);
    let ran = project.run(command);
    ran.assert(&["Passed tests/nested.rs::outer"]).ends(0, true);
    assert!(!ran.output.contains("Compiling"), "{}", ran.output);
    assert_eq!(ran.words(), project.unrecorded(command).words());
}

#[test]
fn a_test_that_ends_the_process_has_failed_and_a_projects_runner_stays() {
    let project = Project::new(&[
        ("Cargo.toml", &manifest("calc", "")),
        ("src/lib.rs", "#[test] fn exits() { std::process::exit(0) }"),
    ]);
    project.run("cargo test --lib").assert(&["Failed src/lib.rs::exits"]);
    project.write(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = \"echo my runner\"");
    project.run("cargo test --lib").assert(&[]).ends(0, false).prints("my runner");
}
