//! Making the jobs' worktrees, and clearing them away.

use super::{Checkout, checkout::terms, job::Job, trash::Trash};
use crate::{
    Result,
    calls::{
        Host, Session,
        budget::Budget,
        redirect,
        sandbox::{self, Confinement},
    },
    forge,
    gates::dependencies::Dependencies,
    git::Repo,
    journal::Recorder,
    model::{
        Ending, Event, Settings,
        jobs::{JobEvent, Yield},
    },
    source::Project,
    workspace::{self, Tip, Workspace, worktree},
};
use fs_err as fs;
use ralph_agent::Rules;
use ralph_exec::{Env, Place};
use ralph_plan::Plan;
use std::{
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
    sync::Arc,
};

/// A file in a job's folder that says where its worktree is. It is written before the worktree is made.
const WHERE: &str = "worktree";

/// What a job is made from.
pub(super) struct JobSetup<'a> {
    pub host: &'a Host,
    pub checkout: &'a Repo,
    pub settings: &'a Settings,
    pub project: &'a Project,
    pub plan: &'a Plan,
    pub rules: &'a Rules,
    pub budget: Option<Arc<Budget>>,
}

/// A worktree with no files yet, and a port that is held so that no other job gets it.
pub(super) struct EmptyWorktree {
    recorder: Arc<Recorder>,
    path: PathBuf,
    port: TcpListener,
}

impl JobSetup<'_> {
    /// The part that git can only do for one job at a time.
    pub fn add_worktree(&self, recorder: Arc<Recorder>, tip: &Tip) -> Result<EmptyWorktree> {
        let main = worktree::place_for(&recorder.of, &self.host.env)?;
        let path = PathBuf::from(format!("{}-job-{}", main.display(), recorder.job.unwrap_or_default()));
        fs::create_dir_all(&recorder.dir)?;
        fs::write(recorder.dir.join(WHERE), path.as_os_str().as_encoded_bytes())?;
        worktree::add_empty(self.checkout, &path, &tip.commit)?;
        Ok(EmptyWorktree { recorder, path, port: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))? })
    }

    /// Checks the files out, and runs `--setup`.
    pub fn fill(&self, EmptyWorktree { recorder, path, port }: EmptyWorktree) -> Result<Job, Ending> {
        let number = port.local_addr()?.port();
        drop(port);
        let repo = Repo::require(&path, &self.host.env)?;
        let session = self.session(recorder, &repo, number)?;
        repo.git.bytes(&["reset", "--quiet", "--hard"])?;
        Dependencies::install(&repo, self.checkout, &session)?;
        let terms = terms(&session, "", true, self.project, self.plan).for_job();
        let workspace = Workspace::take(repo, &session.recorder, terms, &self.host.env)?;
        Ok(Job(Checkout::new(session, workspace, self.project.clone(), self.plan.clone())))
    }

    fn session(&self, recorder: Arc<Recorder>, repo: &Repo, port: u16) -> Result<Session> {
        let Self { host, checkout, settings, .. } = *self;
        let rules = self.rules.rooted_at(&repo.root, &host.env);
        let mut policy = sandbox::policy_for(checkout, true);
        policy.hide.extend([repo.root.parent(), repo.git_dir.parent()].into_iter().flatten().map(Path::to_owned));
        policy.hide.extend(settings.evidence.hidden_files.clone());
        policy.write.push(repo.git_dir.clone());
        // The loop's own git reads these while the job's agent is at work, so putting them back would come too late.
        let the_checkouts = ["config.worktree", "modules"].map(|name| repo.common_dir.join(name));
        policy.read_only.extend(the_checkouts.into_iter().filter(|path| path.exists()));
        let sandbox = Confinement::new(&settings.sandbox, policy, &rules, &host.env)?.sandbox;
        let mut place = Place { sandbox, ..host.place(&repo.root) };
        redirect::mark(&mut place, &checkout.root);
        place.env.set("RALPH_JOB", recorder.job.unwrap_or_default().to_string());
        ["RALPH_PORT", "PORT"].into_iter().for_each(|name| place.env.set(name, port.to_string()));
        let place = forge::without_pushing(place, settings, checkout, "", &host.env)?;
        let mut settings = settings.clone();
        if let Some(Ok(mut url)) = settings.browser.url.as_deref().map(ralph_browser::address) {
            // Only an address with no host refuses a port, and that is no web address.
            url.set_port(Some(port)).ok();
            settings.browser.url = Some(url.into());
        }
        let mut session = Session::new(recorder, settings, host, host.catalog(&checkout.root, rules), place);
        session.budget.clone_from(&self.budget);
        Ok(session)
    }
}

/// Saves the work of attempts here that a crash cut short, and removes every job's worktree.
pub(crate) fn recover(recorder: &Recorder, env: &Env) -> Result<()> {
    let flights = recorder.state(|state| state.jobs.flights.clone());
    for flight in flights.into_values().filter(|flight| flight.result.is_none() && !flight.is_remote()) {
        let job = Arc::new(recorder.for_job(flight.job));
        let result = Yield {
            iteration: flight.attempt.iteration,
            work: Workspace::salvage(&job, &flight.attempt, env)?,
            ..Yield::default()
        };
        job.record(Event::Job(JobEvent::Finished(Box::new(result))))?;
    }
    remove_worktrees(&recorder.dir, &recorder.of.checkout, env)
}

pub(crate) fn remove_worktrees(loop_dir: &Path, checkout: &Path, env: &Env) -> Result<()> {
    let Ok(folders) = fs::read_dir(loop_dir.join("jobs")) else { return Ok(()) };
    let checkout = Repo::require(checkout, env)?;
    let mut trash = Trash::default();
    for folder in folders {
        let folder = folder?.path();
        if let Ok(path) = fs::read(folder.join(WHERE)).map(|path| crate::git::path(&path)) {
            trash.take(&path);
            worktree::remove(&checkout, &path)?;
        }
        // Its transcripts and what it put back stay.
        [WHERE, "workspace"].into_iter().try_for_each(|name| workspace::remove(&folder.join(name)))?;
    }
    Ok(trash.empty(env)?)
}
