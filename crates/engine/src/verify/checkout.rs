//! A throwaway checkout of one commit, in which each check sees that commit and not what the last one wrote.

use super::CheckResult;
use crate::{
    Error, Result,
    calls::{
        Host,
        browser::Browser,
        checks,
        copy::ProjectCopy,
        scratch::{Reach, Scratch},
    },
    git::{self, Git, Repo},
    model::{Ending, Settings},
    workspace::contents::Listing,
};
use ralph_browser::Purpose;
use ralph_evidence::Outcome;
use ralph_exec::{Job, Place, Sandbox};
use std::{collections::HashMap, time::Duration};
use tempfile::TempDir;

pub(super) struct Checkout<'a> {
    host: &'a Host,
    place: Place,
    browser: Browser,
    timeout: Option<Duration>,
    /// Works from a git folder outside the checkout, since a check can plant anything in the one inside.
    pub git: Git,
    /// Options that keep `git clean` off what the setup command made.
    spared: Vec<String>,
    results: HashMap<String, CheckResult>,
    scratch: Scratch,
    _folder: TempDir,
}

impl<'a> Checkout<'a> {
    pub fn of(
        repo: &Repo,
        commit: &str,
        settings: &Settings,
        host: &'a Host,
        sandbox: Option<Sandbox>,
    ) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("ralph-verify-").tempdir()?;
        let top = fs_err::canonicalize(folder.path())?;
        let (outside, root) = (Git::new(&top, &host.env), top.join("checkout"));
        let clone = |how, from, to| outside.bytes(&["clone", "--quiet", "--no-checkout", "--template=", how, from, to]);
        // Linked objects would let a check damage the real repository.
        let source = repo.common_dir.to_string_lossy();
        clone("--no-hardlinks", &*source, "trusted")?;
        clone("--shared", "trusted", "checkout")?;
        let inside = Git::new(&root, &host.env);
        let git = inside.with("GIT_DIR", top.join("trusted/.git")).with("GIT_WORK_TREE", &root);
        for git in [&inside, &git] {
            git.bytes(&["checkout", "--quiet", "--force", "--detach", commit])?;
        }
        let (place, timeout) = (Place { sandbox, ..host.place(&root) }, settings.limits.check_timeout);
        let browser = Browser::new(settings, host, &repo.root, &top);
        let (scratch, spared, results) = (Scratch::at(top.join("scratch")), Vec::new(), HashMap::new());
        Ok(Self { host, place, browser, timeout, git, spared, results, scratch, _folder: folder })
    }

    pub fn set_up(&mut self, command: &str, checkout: &Repo) -> Result<(), Ending> {
        self.place.env.set("RALPH_CHECKOUT", &checkout.root);
        let failure = self.run(command)?;
        self.place.env.remove("RALPH_CHECKOUT");
        if let Some(failure) = failure {
            return Err(Error::new(format!("--setup `{command}` {failure}"), "Mend the command and run again.").into());
        }
        let made = self.git.bytes(&["ls-files", "-z", "--others", "--exclude-standard", "--directory"])?;
        self.spared = git::fields(&made).map(|path| format!("--exclude=/{}", git::line(path))).collect();
        Ok(())
    }

    /// A command that several tasks record runs once.
    pub fn check_all(&mut self, commands: &[String]) -> Result<Vec<CheckResult>, Ending> {
        for command in commands {
            if !self.results.contains_key(command) {
                let failure = self.run(command)?;
                self.clean()?;
                self.results.insert(command.clone(), CheckResult { command: command.clone(), failure });
            }
        }
        Ok(commands.iter().map(|command| self.results[command].clone()).collect())
    }

    /// Runs a check on another commit, and leaves the files as that commit has them.
    pub fn outcome_at(&self, commit: &str, check: &str, reports: &[String], reach: Reach) -> Result<Outcome, Ending> {
        self.switch_to(commit)?;
        let job = Job { timeout: self.timeout, ..Job::shell(check, &self.place) };
        let (_, outcome) = self.scratch.record(job, reports, reach, |job| checks::run(job, None))?;
        self.host.control.go_on()?;
        self.switch_to(commit)?;
        Ok(outcome)
    }

    pub fn switch_to(&self, commit: &str) -> Result<()> {
        self.git.bytes(&["checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", commit])?;
        self.clean()
    }

    pub fn copy<'c>(&'c self, settings: &'c Settings) -> Result<ProjectCopy<'c>> {
        let listing = Listing { index: self.git.clone(), untracked: Vec::new(), withheld: Vec::new() };
        let git_folder = self.place.dir.with_file_name("trusted");
        ProjectCopy::new("evidence", &self.scratch, &self.place, settings, &git_folder, listing)
    }

    fn clean(&self) -> Result<()> {
        let spared = self.spared.iter().map(String::as_str);
        self.git.bytes(&["clean", "-ffdq"].into_iter().chain(spared).collect::<Vec<_>>()).map(drop)
    }

    /// How the command failed, if it did. Its changes to tracked files are undone.
    fn run(&self, command: &str) -> Result<Option<String>, Ending> {
        self.browser.settings.vet(command)?;
        let run = match ralph_browser::steps_of(command) {
            Some(steps) => self.browser.job(Purpose::Follow(steps.to_owned()), &self.place)?.run(self.timeout, None)?,
            None => checks::run(Job { timeout: self.timeout, ..Job::shell(command, &self.place) }, None)?,
        };
        self.host.control.go_on()?;
        self.git.bytes(&["reset", "--quiet", "--hard", "--no-recurse-submodules"])?;
        Ok((!run.ended.success()).then(|| format!("{}\n{}", run.summary(), run.output)))
    }
}
