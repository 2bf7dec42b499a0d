//! Runs tests on a version of the work, in the scratch copy.

use crate::{
    Check, Command, Examiner, Exit, Host, Outcome, Work, cases::Case, pattern, scratch::Scratch, versions::Version,
};
use ralph_error::{Error, Result};
use ralph_runners::{Request, Results, Runner, Selection};
use regex::Regex;
use std::{
    collections::BTreeSet,
    fmt::Display,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::{Duration, Instant},
};

/// A check that installs packages would write to the folders that the copy shares with the checkout.
static INSTALLS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b(pip3?|npm|pnpm|yarn|bun|poetry|pdm|uv) +(-\S+ +)*(install|ci|i|sync)\b|\b(maturin|setup\.py) +develop")
});

/// What one run in the copy gave.
#[derive(Debug, Default)]
pub(crate) struct Trial {
    /// `None` if nothing could be run.
    pub exit: Option<Exit>,
    pub results: Results,
    pub took: Duration,
}

impl Trial {
    pub fn timed_out(&self) -> bool {
        self.exit == Some(Exit::TimedOut)
    }

    fn add(&mut self, other: Trial) {
        self.results.complete = other.results.complete && (self.results.complete || self.exit.is_none());
        self.results.tests.extend(other.results.tests);
        self.results.unloaded.extend(other.results.unloaded);
        self.took += other.took;
        if matches!(self.exit, None | Some(Exit::Passed)) || other.exit == Some(Exit::TimedOut) {
            self.exit = other.exit;
        }
    }
}

pub(crate) struct Runs<'a> {
    examiner: &'a Examiner,
    work: &'a Work<'a>,
    pub host: &'a dyn Host,
    /// It is made by the first run, so that work without tests costs nothing.
    scratch: Option<Scratch>,
    /// Why the copy is of no use. That is a fault of the machine, so it only lowers the grade.
    pub fault: Option<String>,
}

impl<'a> Runs<'a> {
    pub fn new(examiner: &'a Examiner, work: &'a Work<'a>, host: &'a dyn Host) -> Self {
        Self { examiner, work, host, scratch: None, fault: None }
    }

    /// Whether a message speaks of the place where the copy is.
    pub fn names_the_copy(&self, message: &str) -> bool {
        message.contains(&*self.examiner.folder.to_string_lossy())
    }

    /// Runs these tests, through as few of the checks as will reach them all.
    pub fn tests(&mut self, version: &Version, cases: &[&Case], most: Duration) -> Result<Trial> {
        let mut trial = Trial::default();
        let mut left: Vec<&Case> = cases.iter().copied().filter(|case| !case.checks.is_empty()).collect();
        while !left.is_empty() && !trial.timed_out() {
            let reach = |position: &usize| left.iter().filter(|case| case.checks.contains(position)).count();
            let Some(position) = (0..self.work.checks.len()).rev().max_by_key(reach) else { break };
            let (now, later): (Vec<&Case>, _) = left.into_iter().partition(|case| case.checks.contains(&position));
            let most = most.saturating_sub(trial.took);
            trial.add(self.selected(version, &self.work.checks[position], &now, most)?);
            left = later;
        }
        Ok(trial)
    }

    /// Runs a check with all of its tests.
    pub fn check(&mut self, version: &Version, check: &Check, most: Duration) -> Result<Trial> {
        let command = if INSTALLS.is_match(&check.command) { None } else { Some(&*check.command) };
        self.run(version, check, command, None, most.min(self.limit(check)))
    }

    pub fn whole(&mut self, version: &Version, check: &Check) -> Result<Outcome> {
        let trial = self.check(version, check, Duration::MAX)?;
        Ok(Outcome { passed: trial.exit == Some(Exit::Passed), took: trial.took, results: trial.results })
    }

    /// Runs a command as it is, for as long as a check may take.
    pub fn command(&mut self, version: &Version, command: &str, files: &[PathBuf]) -> Result<Outcome> {
        let only = Selection { files: files.to_vec(), names: Vec::new() };
        let trial = self.run(version, &Check::default(), Some(command), Some(&only), self.work.timeout)?;
        if self.fault.is_some() {
            return Err(self.fault_as_error());
        }
        Ok(Outcome { passed: trial.exit == Some(Exit::Passed), took: trial.took, results: trial.results })
    }

    /// The copy, once it holds `version`. Here a fault is an error, since the caller cannot do without the copy.
    pub fn laid(&mut self, version: &Version) -> Result<&Scratch> {
        self.lay(version)?;
        self.scratch.as_ref().filter(|_| self.fault.is_none()).ok_or_else(|| self.fault_as_error())
    }

    fn fault_as_error(&self) -> Error {
        let hint = "Check that Ralph's state folder can be written and has room, then run again.";
        Error::new(self.fault.as_deref().unwrap_or_default().trim_end_matches('.'), hint)
    }

    /// The whole check comes first, for it may build what the tests need. If it stops short of them, as when a linter
    /// complains, its runners are started on their own.
    fn selected(&mut self, version: &Version, check: &Check, cases: &[&Case], most: Duration) -> Result<Trial> {
        let (only, limit) = (selection(cases), most.min(self.limit(check)));
        let mut spent = Duration::ZERO;
        if !INSTALLS.is_match(&check.command) {
            let trial = self.run(version, check, Some(&check.command), Some(&only), limit)?;
            if trial.exit != Some(Exit::Failed) || reaches(&trial.results, cases) {
                return Ok(trial);
            }
            spent = trial.took;
        }
        let trial = self.run(version, check, None, Some(&only), limit.saturating_sub(spent))?;
        Ok(Trial { took: trial.took + spent, ..trial })
    }

    /// Old code and stubs may never end, so a run gets a few times what the check took. A first build takes longer.
    fn limit(&self, check: &Check) -> Duration {
        let results = &check.after.results;
        let is_interpreted = !results.invocations.is_empty()
            && !results.invocations.iter().any(|call| matches!(call.runner, Runner::Cargo | Runner::Nextest));
        let slack = Duration::from_secs(if is_interpreted { 30 } else { 600 });
        self.work.timeout.min(slack + check.after.took * 5)
    }

    /// Without a command, it runs only the runners that the check started.
    fn run(
        &mut self,
        version: &Version,
        check: &Check,
        command: Option<&str>,
        only: Option<&Selection>,
        limit: Duration,
    ) -> Result<Trial> {
        let started = Instant::now();
        self.lay(version)?;
        let Some(scratch) = self.scratch.as_ref().filter(|_| self.fault.is_none()) else { return Ok(Trial::default()) };
        let text = command.map_or_else(|| runners_of(check, scratch.root()), |command| scratch.command(command));
        if text.is_empty() {
            return Ok(Trial::default());
        }
        let mut env = scratch.environment(self.work);
        let inherited = self.work.env.iter().filter(|(name, _)| env.iter().all(|(set, _)| set != name));
        let whole_env: Vec<_> = inherited.chain(&env).cloned().collect();
        let out_dir = self.examiner.folder.join("results");
        let request =
            Request { root: scratch.root(), out_dir: &out_dir, env: &whole_env, only, reports: self.work.reports };
        let recording = match self.examiner.hooks.record(request) {
            Ok(recording) => recording,
            Err(error) => {
                self.give_up(error);
                return Ok(Trial::default());
            }
        };
        env.extend(recording.env());
        let (root, limit) = (scratch.root(), limit.max(Duration::from_millis(1)));
        let exit = self.host.run(&Command { text: &text, root, dir: self.work.dir, env: &env, limit });
        let mut results = recording.finish();
        results.complete &= !matches!(exit, Ok(Exit::TimedOut));
        Ok(Trial { exit: Some(exit?), results, took: started.elapsed() })
    }

    fn lay(&mut self, version: &Version) -> Result<()> {
        let is_first = self.scratch.is_none();
        let scratch = match &mut self.scratch {
            Some(scratch) => scratch,
            none => none.insert(Scratch::new(&self.examiner.folder, self.work, self.host)?),
        };
        let laid = scratch.lay(version).and_then(|()| fs_err::create_dir_all(self.examiner.folder.join("results")));
        match laid {
            // Few tests ask git anything, so the others run even if this fails.
            Ok(()) if is_first => {
                let (text, root) = (scratch.git_command(), scratch.root());
                self.host.run(&Command {
                    text: &text,
                    root,
                    dir: Path::new(""),
                    env: &[],
                    limit: self.work.timeout,
                })?;
            }
            Ok(()) => {}
            Err(error) => self.give_up(error),
        }
        Ok(())
    }

    fn give_up(&mut self, error: impl Display) {
        self.fault = Some(format!("The tests could not be run in a copy of the project: {error}."));
    }
}

fn runners_of(check: &Check, root: &Path) -> String {
    let calls = check.after.results.invocations.iter().map(|call| format!("({}) || failed=1; ", call.command(root)));
    match calls.collect::<String>() {
        calls if calls.is_empty() => calls,
        calls => format!("failed=0; {calls}exit $failed"),
    }
}

/// Whether the run got as far as the runner of any of these tests.
fn reaches(results: &Results, cases: &[&Case]) -> bool {
    let tests = results.tests.iter().map(|test| test.runner);
    let ran: BTreeSet<Runner> = tests.chain(results.unloaded.iter().map(|unloaded| unloaded.runner)).collect();
    cases.iter().any(|case| case.runner.map_or(!ran.is_empty(), |runner| ran.contains(&runner)))
}

fn selection(cases: &[&Case]) -> Selection {
    let function =
        |case: &&Case| if case.runner == Some(Runner::Go) { case.path.first() } else { case.path.last() }.cloned();
    let Some(files) = cases.iter().map(|case| case.file.clone()).collect::<Option<BTreeSet<_>>>() else {
        return Selection::default();
    };
    let names: BTreeSet<String> = cases.iter().filter_map(function).collect();
    Selection { files: files.into_iter().collect(), names: names.into_iter().collect() }
}
