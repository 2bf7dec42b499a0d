//! `ralph run`: pick, attempt, gates, land, record.
//!
//! [`policy`] says what comes next from the recorded state alone. Each step here does it and records what happened.

mod acceptance;
mod activity;
mod attempt;
mod banner;
mod baseline;
mod begin;
pub(crate) mod crew;
mod deliver;
pub mod detect;
mod gates;
mod hosted;
mod judge;
mod land;
mod launch;
mod model_gate;
mod planner;
pub mod policy;
mod preview;
pub(crate) mod project;
mod prompt;
mod reflect;
mod requests;
mod review;
mod site;
mod source;
mod start;
mod sweep;

#[doc(hidden)]
pub use crate::variants;
pub use hosted::host_turn;
pub use launch::{Launch, find_loop, recover};
pub use preview::{PlannedTask, Preview, preview};
pub use project::Project;

use crate::{
    Result,
    calls::{Host, Session},
    model::{Ending, Outcome},
    workspace::{Workspace, worktree},
};
use jiff::Timestamp;
use policy::Next;
use ralph_exec::{KeepAwake, release_program_pages};
use ralph_plan::Plan;

/// Works through a plan, or carries on with it. An error means that the start-up checks failed and nothing was spent.
pub fn run(launch: Launch, host: &Host) -> Result<Ending, Ending> {
    let _awake = KeepAwake::start(&host.env);
    // Reading the flags, starting up and looping each run much code that the others do not.
    release_program_pages();
    let (mut run, mut crew) =
        start::start(launch, host).map_err(|ending| host.control.go_on().err().unwrap_or(ending))?;
    release_program_pages();
    let recorder = run.session.recorder.clone();
    let ending = host.control.attend(&recorder, || {
        let ending = loop {
            let stepped = match &mut crew {
                Some(crew) => run.step_with(crew),
                None => run.step(),
            };
            if let Err(ending) = stepped {
                break ending;
            }
        };
        let ending = crew.map_or(Ok(()), |crew| run.dismiss(crew)).err().map_or(ending, Ending::from);
        let ending = run.report_to_source(&ending).err().unwrap_or(ending);
        run.close(ending)
    });
    Ok(recorder.finish(ending))
}

struct Run {
    session: Session,
    workspace: Workspace,
    site: site::Site,
    project: Project,
    /// The plan as it is pinned.
    plan: Plan,
}

impl Run {
    /// Takes one step. The end of the run, good or bad, comes back as the error.
    fn step(&mut self) -> Result<(), Ending> {
        let next = self.next()?;
        self.perform(next)
    }

    /// Takes up what the user and the plan's source have asked for since the last step.
    fn catch_up(&mut self) -> Result<(), Ending> {
        self.session.control.go_on()?;
        self.drop_failed_merge()?;
        self.take_requests()?;
        self.follow_source()
    }

    fn next(&mut self) -> Result<Next, Ending> {
        self.catch_up()?;
        let stopping = self.session.control.is_stopping();
        Ok(self.session.recorder.state(|state| policy::next(state, Timestamp::now(), stopping)))
    }

    fn perform(&mut self, next: Next) -> Result<(), Ending> {
        match next {
            Next::Precheck(task) => self.precheck(&task),
            Next::Attempt(attempt) => self.attempt(attempt),
            Next::Prove(worked) => {
                let (proof, refused) = self.prove(&worked)?;
                if let Some(proof) = proof {
                    self.land(&proof)?;
                }
                refused.into_iter().try_for_each(|(tasks, failure)| self.fail(&worked.attempt, tasks, failure))?;
                Ok(())
            }
            Next::Block(tasks) => Ok(self.block(&tasks)?),
            Next::Reflect => self.reflect(),
            Next::Sweep => self.sweep(),
            Next::LookForWork => self.look_for_work(),
            Next::Stop => Err(self.session.control.ending()),
            Next::Finish(ending) => self.deliver(ending),
        }
    }

    /// Commits what is left of the log and gives the checkout back.
    fn close(&mut self, ending: Ending) -> Ending {
        let committed = if ending.outcome == Outcome::CannotRun { Ok(()) } else { self.closing_commit() };
        let handed_back = self.workspace.hand_back().and_then(|()| self.mention_displaced_edit());
        let settled = ending.outcome.exit_code() <= 1 && !self.workspace.has_work();
        let left = committed.and(handed_back).and_then(|()| if settled { self.leave_worktree() } else { Ok(()) });
        match left.and_then(|()| self.tidy_after_merge()) {
            // The first error is the cause. The next run finishes what could not be cleaned up.
            Err(error) if ending.outcome != Outcome::CannotRun => error.into(),
            _ => ending,
        }
    }

    fn leave_worktree(&self) -> Result<()> {
        if self.site.worktree.is_none() {
            return Ok(());
        }
        match worktree::check_disposable(&self.workspace.repo, &self.session.recorder) {
            Ok(()) => self.site.remove_worktree(),
            Err(error) => self.session.recorder.warn(error.cause),
        }
    }

    fn board<T>(&self, read: impl FnOnce(&crate::model::Board) -> T) -> T {
        self.session.recorder.state(|state| read(&state.board))
    }

    fn cards(&self, ids: &[String]) -> Vec<crate::model::Card> {
        self.board(|board| ids.iter().filter_map(|id| board.card(id).cloned()).collect())
    }

    fn record(&self, event: crate::model::Event) -> Result<()> {
        self.session.recorder.record(event)
    }
}
