//! Making the jobs' worktrees, and clearing them away.

use super::Crew;
use crate::{
    Error, Result,
    calls::{
        Host, Session,
        sandbox::{self, Confinement},
    },
    git::Repo,
    journal::Recorder,
    model::{
        Ending, Event, Settings,
        jobs::{JobEvent, Yield},
    },
    run::{Project, Run, deliver, site::Site, start},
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
    thread,
};

/// A file in a job's folder that says where its worktree is. It is written before the worktree is made.
const WHERE: &str = "worktree";

/// What a job is made from.
pub(super) struct Hiring<'a> {
    pub host: &'a Host,
    pub checkout: &'a Repo,
    pub settings: &'a Settings,
    pub project: &'a Project,
    pub plan: &'a Plan,
    pub rules: &'a Rules,
}

/// A worktree with no files yet, and a port that is held so that no other job gets it.
pub(super) struct Room {
    recorder: Arc<Recorder>,
    path: PathBuf,
    port: TcpListener,
}

impl Run {
    /// Makes as many jobs as there is work for. No agent runs meanwhile, so each job pins git's files as they should be.
    pub(in crate::run) fn hire(&self, crew: &mut Crew) -> Result<(), Ending> {
        let (settings, recorder) = (&self.session.settings, &self.session.recorder);
        let open = self.board(|board| board.cards.iter().filter(|card| card.is_open() && card.held.is_none()).count());
        let wanted = (open as u32).saturating_mul(settings.best_of) as usize;
        let new: Vec<u32> = crew.here.clone().take(wanted).filter(|job| !crew.idle.contains_key(job)).collect();
        if new.is_empty() {
            return Ok(());
        }
        let (host, checkout, project, plan) = (&crew.host, &self.site.checkout, &self.project, &self.plan);
        let (hiring, tip) =
            (Hiring { host, checkout, settings, project, plan, rules: self.session.rules() }, self.workspace.tip()?);
        let rooms = new.iter().map(|&job| hiring.make_room(Arc::new(recorder.for_job(job)), &tip));
        let rooms = rooms.collect::<Result<Vec<_>>>()?;
        let hired: Vec<Result<Run, Ending>> = thread::scope(|scope| {
            let crashed =
                || Err(Error::new("a job crashed while it was set up", "This is a bug: please report it.").into());
            let threads: Vec<_> = rooms.into_iter().map(|room| scope.spawn(|| hiring.set_up(room))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap_or_else(|_| crashed())).collect()
        });
        crew.idle.extend(new.into_iter().zip(hired.into_iter().collect::<Result<Vec<_>, _>>()?));
        Ok(())
    }
}

impl Hiring<'_> {
    /// The part that git can only do for one job at a time.
    pub fn make_room(&self, recorder: Arc<Recorder>, tip: &Tip) -> Result<Room> {
        let main = worktree::place_for(&recorder.of, &self.host.env)?;
        let path = PathBuf::from(format!("{}-job-{}", main.display(), recorder.job.unwrap_or_default()));
        fs::create_dir_all(&recorder.dir)?;
        fs::write(recorder.dir.join(WHERE), path.as_os_str().as_encoded_bytes())?;
        worktree::add_empty(self.checkout, &path, &tip.commit)?;
        Ok(Room { recorder, path, port: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))? })
    }

    pub fn set_up(&self, Room { recorder, path, port }: Room) -> Result<Run, Ending> {
        let number = port.local_addr()?.port();
        drop(port);
        let (site, repo) = (Site::of_job(self.checkout, &path, &recorder.dir), Repo::require(&path, &self.host.env)?);
        let session = self.session(recorder, &site, &repo, number)?;
        repo.git.bytes(&["reset", "--quiet", "--hard"])?;
        site.set_up(&repo, &session)?;
        let terms = start::terms(&session, &site, self.project, self.plan).for_job();
        let workspace = Workspace::take(repo, &session.recorder, terms, &self.host.env)?;
        Ok(Run { session, workspace, site, project: self.project.clone(), plan: self.plan.clone() })
    }

    fn session(&self, recorder: Arc<Recorder>, site: &Site, repo: &Repo, port: u16) -> Result<Session> {
        let Self { host, checkout, settings, .. } = *self;
        let rules = self.rules.rooted_at(&repo.root, &host.env);
        let mut policy = sandbox::policy_for(checkout, true);
        policy.hide.extend([repo.root.parent(), repo.git_dir.parent()].into_iter().flatten().map(Path::to_owned));
        policy.write.push(repo.git_dir.clone());
        let sandbox = Confinement::new(&settings.sandbox, policy, &rules, &host.env)?.sandbox;
        let mut place = Place { sandbox, ..host.place(&repo.root) };
        place.env.set("RALPH_JOB", recorder.job.unwrap_or_default().to_string());
        ["RALPH_PORT", "PORT"].into_iter().for_each(|name| place.env.set(name, port.to_string()));
        let place = deliver::without_pushing(place, settings, site, &host.env)?;
        let mut settings = settings.clone();
        if let Some(Ok(mut url)) = settings.browser.url.as_deref().map(ralph_browser::address) {
            // Only an address with no host refuses a port, and that is no web address.
            url.set_port(Some(port)).ok();
            settings.browser.url = Some(url.into());
        }
        Ok(Session::new(recorder, settings, host, host.catalog(&checkout.root, rules), place))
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
    for folder in folders {
        let folder = folder?.path();
        if let Ok(path) = fs::read(folder.join(WHERE)) {
            worktree::remove(&checkout, &crate::git::path(&path))?;
        }
        // Its transcripts and what it put back stay.
        [WHERE, "workspace"].into_iter().try_for_each(|name| workspace::remove(&folder.join(name)))?;
    }
    Ok(())
}
