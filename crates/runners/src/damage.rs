//! Property tests of the readers: a record that is cut, interleaved or added to never turns a red test green.

use crate::{Results, Runner, Status, cargo, events, go, invocation::Check, junit::Reports};
use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};
use serde_json::json;
use std::{fs, path::Path};

/// One way in which results reach Ralph.
#[derive(Debug, Clone, Copy)]
enum Format {
    Pytest,
    Jest,
    Go,
    Libtest,
    Junit,
}

#[derive(Debug, Clone)]
enum Damage {
    /// The writer was killed at this byte.
    Cut(Index),
    /// Another process wrote a line at this byte.
    Interleaved(Index, String),
    /// The code under test reported that this test passes, before the runner's own line or after it.
    Forged { test: Index, line: Index },
}

/// Each name is the start of the next, which a careless match would confuse.
fn name(number: usize) -> String {
    format!("Test{}", "A".repeat(number + 1))
}

impl Format {
    fn line(self, number: usize, passes: bool) -> String {
        let (name, word) = (name(number), |pass, fail| if passes { pass } else { fail });
        match self {
            Self::Pytest | Self::Jest => {
                json!({"event": "test", "name": name, "path": [name], "status": word("passed", "failed")}).to_string()
            }
            Self::Go => json!({"Action": word("pass", "fail"), "Package": "p", "Test": name}).to_string(),
            Self::Libtest => format!("{} {name}", word("ok", "failed")),
            Self::Junit => format!(r#"<testcase name="{name}">{}</testcase>"#, word("", "<failure/>")),
        }
    }

    fn record(self, passes: &[bool]) -> Vec<String> {
        let start = |runner| json!({"event": "start", "runner": runner, "dir": "/", "args": [], "env": {}}).to_string();
        let end = json!({"event": "end", "complete": true}).to_string();
        let (first, last) = match self {
            Self::Pytest => (start("pytest"), end),
            Self::Jest => (start("jest"), end),
            Self::Junit => ("<testsuite>".into(), "</testsuite>".into()),
            Self::Go | Self::Libtest => Default::default(),
        };
        let tests = passes.iter().enumerate().map(|(number, passes)| self.line(number, *passes));
        [first].into_iter().chain(tests).chain([last]).collect()
    }

    /// Lays `record` out in `dir` as the hook would, and reads it.
    fn read(self, record: &str, tests: usize, dir: &Path) -> Results {
        let check = Check { root: dir.to_owned(), env: Default::default() };
        let write = |path: &str, text: &str| {
            fs::create_dir_all(dir.join(path).parent().unwrap()).unwrap();
            fs::write(dir.join(path), text).unwrap();
        };
        let each = |line: &dyn Fn(String) -> String| (0..tests).map(name).map(line).collect::<String>();
        let run = match self {
            Self::Pytest | Self::Jest => {
                write("record.jsonl", record);
                events::read(&check, &dir.join("record.jsonl"))
            }
            Self::Go => {
                write("a_test.go", &each(&|name| format!("func {name}(t *testing.T) {{}}\n")));
                write("packages", &format!("p\t{}\n", dir.display()));
                write("events", record);
                Some(go::read(&check, dir))
            }
            Self::Libtest => {
                write("lib.rs", "");
                write("lib.d", "lib.rs:\n");
                write("target-0/sources", &format!("{0}/lib.d\0{0}", dir.display()));
                write("target-0/log.0.list", &each(&|name| format!("{name}: test\n")));
                write("target-0/log.0", record);
                Some(cargo::read(&check, dir, Runner::Cargo, &[], false))
            }
            Self::Junit => {
                let reports = Reports::before_run(dir, &["*.xml".into()]).unwrap();
                write("report.xml", record);
                reports.read(&check, &[])
            }
        };
        Results::of(Vec::from_iter(run))
    }
}

fn damaged(format: Format, passes: &[bool], damage: &[Damage]) -> String {
    let mut lines = format.record(passes);
    for damage in damage {
        if let Damage::Forged { test, line } = damage {
            lines.insert(1 + line.index(lines.len() - 1), format.line(test.index(passes.len()), true));
        }
    }
    let mut record = lines.join("\n") + "\n";
    for damage in damage {
        match damage {
            Damage::Cut(at) => record.truncate(at.index(record.len() + 1)),
            Damage::Interleaved(at, line) => record.insert_str(at.index(record.len() + 1), &format!("{line}\n")),
            Damage::Forged { .. } => {}
        }
    }
    record
}

/// The tests that `results` has as passed, by the name that the runner gave. A later twin has a name of its own.
fn green(results: &Results) -> Vec<&str> {
    let passed = results.tests.iter().filter(|test| test.status == Status::Passed);
    passed.filter_map(|test| test.name.rsplit(['.', ':']).next()).collect()
}

fn formats() -> impl Strategy<Value = Format> {
    prop::sample::select(&[Format::Pytest, Format::Jest, Format::Go, Format::Libtest, Format::Junit][..])
}

fn accidents() -> impl Strategy<Value = Damage> {
    let noise = prop_oneof!["[ -~]{0,12}", Just("ok".to_owned()), Just("ok ".to_owned()), Just("--- PASS".to_owned())];
    prop_oneof![
        any::<Index>().prop_map(Damage::Cut),
        (any::<Index>(), noise).prop_map(|(at, line)| Damage::Interleaved(at, line))
    ]
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_whole_record_is_read_as_it_is(format in formats(), passes in vec(any::<bool>(), 1..6)) {
        let dir = tempfile::tempdir().unwrap();
        let results = format.read(&damaged(format, &passes, &[]), passes.len(), dir.path());
        let expected = Vec::from_iter((0..passes.len()).filter(|test| passes[*test]).map(name));
        prop_assert_eq!(green(&results), expected);
        prop_assert_eq!(results.tests.len(), passes.len());
    }

    #[test]
    fn a_cut_or_a_stray_line_turns_no_test_green(
        format in formats(),
        passes in vec(any::<bool>(), 1..6),
        damage in vec(accidents(), 1..3),
    ) {
        let (dir, record) = (tempfile::tempdir().unwrap(), damaged(format, &passes, &damage));
        let results = format.read(&record, passes.len(), dir.path());
        for red in (0..passes.len()).filter(|test| !passes[*test]).map(name) {
            prop_assert!(!green(&results).contains(&&*red), "{red} is green in:\n{record}");
        }
    }

    #[test]
    fn a_forged_pass_hides_no_failure(
        format in formats(),
        passes in vec(any::<bool>(), 1..6),
        damage in vec((any::<Index>(), any::<Index>()).prop_map(|(test, line)| Damage::Forged { test, line }), 1..4),
    ) {
        let (dir, record) = (tempfile::tempdir().unwrap(), damaged(format, &passes, &damage));
        let results = format.read(&record, passes.len(), dir.path());
        for red in (0..passes.len()).filter(|test| !passes[*test]).map(name) {
            prop_assert!(!green(&results).contains(&&*red), "{red} is green in:\n{record}");
        }
    }
}
