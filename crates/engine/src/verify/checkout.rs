//! A throwaway checkout of one commit, in which each check sees that commit and not what the last one wrote.

use super::CheckResult;
use crate::{
    Result,
    calls::{
        Host,
        browser::Browser,
        build_cache,
        checks::{self, CheckRun},
        copy::ProjectCopy,
        redirect,
        scratch::{Reach, Scratch},
        setup::{self, Setup},
    },
    git::{self, Git, Repo},
    model::{Ending, Settings},
    workspace::{self, contents::Listing},
};
use ralph_browser::Purpose;
use ralph_evidence::Outcome;
use ralph_exec::{Place, Sandbox};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::Duration,
};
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
    results: HashMap<(String, String), CheckResult>,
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
        let (mut place, timeout) = (Place { sandbox, ..host.place(&root) }, settings.limits.check_timeout);
        redirect::mark(&mut place, &repo.root);
        setup::copy_named_files(&settings.copy, repo, &root)?;
        // The build starts cold, since an agent may have been at the one in the checkout.
        build_cache::keep_apart(&root, &git.tracked_files()?, &repo.root, &host.env)?;
        // A check may be one of the user's own commit hooks.
        if repo.common_dir.join("hooks").exists() {
            workspace::duplicate(&repo.common_dir.join("hooks"), &root.join(".git/hooks"))?;
        }
        let browser = Browser::new(settings, host, &repo.root, &top);
        let (scratch, spared, results) = (Scratch::at(top.join("scratch")), Vec::new(), HashMap::new());
        let mut checkout = Self { host, place, browser, timeout, git, spared, results, scratch, _folder: folder };
        checkout.spare_untracked().map(|()| checkout)
    }

    /// The files that git tracks here.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        Ok(git::fields(&self.git.bytes(&["ls-files", "-z"])?).map(git::path).collect())
    }

    pub fn root(&self) -> &Path {
        &self.place.dir
    }

    /// Runs a setup, and returns how it failed if it did.
    pub fn set_up(&mut self, setup: &Setup, checkout: &Repo) -> Result<Option<String>, Ending> {
        let failure = self.finish(checks::run(setup.job(&self.place, &checkout.root, self.timeout), None)?)?;
        self.spare_untracked()?;
        redirect::check_links(self.root(), &setup::packages(&self.files()?), &checkout.root, &self.place.env)?;
        Ok(failure)
    }

    fn spare_untracked(&mut self) -> Result<()> {
        let made = self.git.bytes(&["ls-files", "-z", "--others", "--exclude-standard", "--directory"])?;
        self.spared = git::fields(&made).map(|path| format!("--exclude=/{}", git::line(path))).collect();
        Ok(())
    }

    /// A command that several tasks record runs once.
    pub fn check(&mut self, dir: &str, command: &str) -> Result<CheckResult, Ending> {
        let key = (dir.to_owned(), command.to_owned());
        if !self.results.contains_key(&key) {
            let failure = self.run(dir.as_ref(), command)?;
            self.clean()?;
            self.results.insert(key.clone(), CheckResult { command: command.to_owned(), failure });
        }
        Ok(self.results[&key].clone())
    }

    /// Runs a check on another commit, and leaves the files as that commit has them.
    pub fn outcome_at(&self, commit: &str, check: &str, settings: &Settings, reach: Reach) -> Result<Outcome, Ending> {
        self.switch_to(commit)?;
        let job = checks::job(check, settings.dir(), &self.place, self.timeout);
        let (_, outcome) =
            self.scratch.record(job, self.root(), &settings.test_reports(), reach, |job| checks::run(job, None))?;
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

    fn run(&self, dir: &Path, command: &str) -> Result<Option<String>, Ending> {
        self.browser.settings.vet(command)?;
        let job = checks::job(command, dir, &self.place, self.timeout);
        self.finish(match ralph_browser::steps_of(command) {
            Some(steps) => self.browser.job(Purpose::Follow(steps.to_owned()), &job.place)?.run(self.timeout, None)?,
            None => self.scratch.record(job, self.root(), &[], Reach::AsWritten, |job| checks::run(job, None))?.0,
        })
    }

    /// How the run failed, if it did. Its changes to tracked files are undone.
    fn finish(&self, run: CheckRun) -> Result<Option<String>, Ending> {
        self.host.control.go_on()?;
        self.git.bytes(&["reset", "--quiet", "--hard", "--no-recurse-submodules"])?;
        Ok((!run.ended.success()).then(|| format!("{}\n{}", run.summary(), run.output)))
    }
}
