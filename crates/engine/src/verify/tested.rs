//! Deriving the grade `tested` again, from a commit and its parent alone.

use super::checkout::Checkout;
use crate::{
    calls::scratch::Reach,
    model::{
        Ending, Receipt, Settings,
        evidence::{Findings, Why},
    },
    workspace::contents,
};
use ralph_evidence::{Check, Outcome, Work};
use ralph_runners::Status;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::Duration,
};

#[derive(Clone)]
pub(super) enum Derived {
    /// With the tests that went from red to green.
    Tested(Vec<String>),
    /// The tests ran, and none of them needs the change.
    Refuted,
    /// Why they could not show it here.
    Unknown(String),
}

pub(super) struct Deriver<'a> {
    checkout: &'a Checkout<'a>,
    settings: Settings,
    /// By commit, folder and check. One task's commit is mostly the next one's parent.
    outcomes: HashMap<(String, PathBuf, String), Outcome>,
    by_commit: HashMap<String, Derived>,
}

impl<'a> Deriver<'a> {
    pub fn new(checkout: &'a Checkout<'a>, settings: &Settings) -> Self {
        let mut settings = settings.clone();
        settings.evidence.probe = Duration::ZERO;
        Self { checkout, settings, outcomes: HashMap::new(), by_commit: HashMap::new() }
    }

    pub fn derive(&mut self, commit: &str, receipt: &Receipt) -> Result<Derived, Ending> {
        if let Some(derived) = self.by_commit.get(commit) {
            return Ok(derived.clone());
        }
        let derived = self.examine(commit, receipt)?;
        self.by_commit.insert(commit.to_owned(), derived.clone());
        Ok(derived)
    }

    fn examine(&mut self, commit: &str, receipt: &Receipt) -> Result<Derived, Ending> {
        let git = &self.checkout.git;
        // Commits that the agent pushed on its way are part of the work.
        let earlier =
            ["log", "--first-parent", "--no-show-signature", "--skip=1", "--max-count=100", "--format=%H %cn"];
        let earlier = git.text(&[&earlier[..], &[commit, "--"]].concat())?;
        let parent = earlier.lines().filter_map(|line| line.split_once(' ')).find(|(_, who)| *who != crate::git::AGENT);
        let parent = parent.map(|(id, _)| id.to_owned());
        let before = parent.clone().map_or_else(|| git.text(&["hash-object", "-t", "tree", "--stdin"]), Ok)?;
        let mut files = contents::between(git, &before, commit)?;
        files.retain(|file| !is_the_loops(&file.path, Path::new(&receipt.plan)));
        self.settings.evidence.test_reports.clone_from(&receipt.test_reports);
        self.settings.dir = Some(receipt.dir.clone().into());

        let own: Vec<&String> = receipt.tasks.iter().flat_map(|task| &task.checks).collect();
        let commands = own.iter().copied().chain(&receipt.project_checks).chain(&receipt.test_checks);
        let mut checks = Vec::new();
        for command in commands.filter(|command| ralph_browser::steps_of(command).is_none()) {
            let may_be_red = receipt.test_checks.contains(command);
            let before = parent.as_ref().map(|parent| self.outcome(parent, command, may_be_red)).transpose()?;
            let after = self.outcome(commit, command, may_be_red)?;
            let is_named = |name: &String| receipt.tasks.iter().any(|task| task.tests.contains(name));
            let lacks_a_test = after.results.tests.iter().any(|it| it.status != Status::Passed && is_named(&it.name));
            if lacks_a_test || !after.passed && (!may_be_red || after.results.is_empty()) {
                return Ok(Derived::Unknown(format!("`{command}` does not pass here on that commit")));
            }
            checks.push(Check { command: command.clone(), own: own.contains(&command), before, after });
        }
        self.checkout.switch_to(commit)?;
        let copy = self.checkout.copy(&self.settings)?;
        // What the user had freed is not recorded, and to refuse the work is no longer the question.
        let work = Work { checks: &checks, unprotected: &|_| true, ..copy.work(&files) };
        Ok(conclusion(&copy.examiner.examine(&work, &copy)?))
    }

    fn outcome(&mut self, commit: &str, check: &str, may_be_red: bool) -> Result<Outcome, Ending> {
        let key = (commit.to_owned(), self.settings.dir().to_owned(), check.to_owned());
        if !self.outcomes.contains_key(&key) {
            let reach = if may_be_red { Reach::EveryTest } else { Reach::AsWritten };
            let outcome = self.checkout.outcome_at(commit, check, &self.settings, reach)?;
            self.outcomes.insert(key.clone(), outcome);
        }
        Ok(self.outcomes[&key].clone())
    }
}

/// The tick and the log entries are in the commit, but were no part of the work.
fn is_the_loops(path: &Path, plan: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    path == plan || ["activity.md", "progress.md", "progress.txt"].contains(&&*name)
}

fn conclusion(findings: &Findings) -> Derived {
    let is_undecided = |why| matches!(why, Why::DidNotRun | Why::StubsDidNotRun | Why::RedInTheCopy);
    if findings.is_tested() {
        Derived::Tested(findings.red_to_green())
    } else if let Some(test) = findings.hollow.iter().find(|test| is_undecided(test.why)) {
        Derived::Unknown(format!("{} {}", test.name, test.why.clause()))
    } else if let Some(test) = findings.refusals.first() {
        Derived::Unknown(format!("{} {}", test.name, test.offence.clause()))
    } else if let Some(note) = findings.notes.first().filter(|_| findings.hollow.is_empty()) {
        Derived::Unknown(note.trim_end_matches('.').to_owned())
    } else {
        Derived::Refuted
    }
}
