//! `ralph accept`, `undo` and `redo`: changing what has landed, with one more commit.
//!
//! The commit is made and checked away from the checkout. A running loop does that between attempts, and for a stopped
//! one the command does.

mod checks;
mod merge;
mod reviser;
mod take_out;

pub(crate) use reviser::Reviser;

use crate::{
    Error, Result,
    calls::{
        Host, Session, redirect,
        sandbox::{self, Confinement},
        scratch,
    },
    delivery, executor,
    git::Repo,
    journal::{Recorder, Request, Store},
    loops::{self, Known, SideBranch, Status},
    model::{
        Completion, Ending, Event, Held,
        feedback::{Action, FeedbackEvent, Revision},
    },
    source::Project,
    workspace::Workspace,
};
use ralph_agent::Rules;
use ralph_exec::Place;
use std::{
    sync::Arc,
    time::{Duration, Instant},
};

/// How long a running loop is waited for. It may be an hour into an attempt.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

#[non_exhaustive]
pub enum Revised {
    Landed(Box<Revision>),
    /// There was nothing to commit: the record now says that a person has looked.
    Noted,
    /// A running loop does it after the attempts in flight.
    Queued,
}

/// An error means that nothing was changed.
pub fn revise(known: &Known, task: &str, action: Action, host: &Host) -> Result<Revised, Ending> {
    let (repo, card) = (Repo::or_stand_in(&known.of.checkout, &host.env)?, loops::card_of(known, task)?);
    let (store, key) = (Store::of(&repo), known.state.board.key(&card.task));
    if known.of.archived {
        return Err(Error::new(format!("the loop {} is archived", known.of.name), "Use `git revert`.").into());
    }
    reviser::check_fits(card, &action, known.state.settings())?;
    if action == Action::Accept && !matches!(card.held, Some(Held::NeedsPerson(_))) {
        loops::tell(&store, known, FeedbackEvent::Accepted { task: task.to_owned() })?;
        return Ok(Revised::Noted);
    }
    if known.status == Status::Running {
        let own = project(known, &repo)?.own;
        take_out::foresee(&repo, &store.loop_dir(&known.of), &known.state, &own, card, &action)?;
        if let Some(revised) =
            ask_running(&store, known, Request::Revise { key: key.clone(), action: action.clone() }, host)?
        {
            return Ok(revised);
        }
    }
    let revision = while_stopped(known, &repo, host, |reviser| Ok(reviser.perform(&key, &action)?))?;
    Ok(Revised::Landed(Box::new(revision)))
}

/// Merges the base in without a run, if uncommitted work would keep one from starting. Returns the base's name then.
pub fn sync_beside_edits(known: &Known, host: &Host) -> Result<Option<String>, Ending> {
    let (repo, settings) = (Repo::or_stand_in(&known.of.checkout, &host.env)?, known.state.settings());
    if settings.worktree || settings.completion == Completion::OnlyEdit || !known.state.board.in_hand.is_empty() {
        return Ok(None);
    }
    let own = project(known, &repo)?.own;
    let has_edits = repo.uncommitted()?.iter().any(|path| !own.contains(path));
    has_edits.then(|| while_stopped(known, &repo, host, merge::merge_base)).transpose()
}

fn while_stopped<T>(
    known: &Known,
    repo: &Repo,
    host: &Host,
    act: impl FnOnce(&Reviser) -> Result<T, Ending>,
) -> Result<T, Ending> {
    let recorder = Arc::new(Recorder::open(&Store::of(repo), known.of.clone(), host.view.clone())?);
    let done = revise_stopped(&recorder, known, repo, host, act);
    scratch::remove(&recorder, &host.env);
    // After a signal, whatever failed did so because of it.
    done.map_err(|ending| host.control.go_on().err().unwrap_or(ending))
}

/// `None` if the loop stopped without taking the request, which is then withdrawn.
fn ask_running(store: &Store, known: &Known, request: Request, host: &Host) -> Result<Option<Revised>, Ending> {
    let (journal, began) = (store.journal()?, Instant::now());
    let seq = journal.send(&known.of, &request)?;
    // A loop whose last run has ended is held by another command like this one, which takes no requests.
    while began.elapsed() < LONGEST_WAIT || known.state.ending.is_some() {
        let is_running = store.is_running(&known.of);
        let is_pending = journal.requests(&known.of)?.iter().any(|(other, _)| *other == seq);
        if !is_pending {
            let mut answer = Ok(Revised::Queued);
            journal.read(&known.of, known.position, |entry| match entry.event {
                Event::Feedback(FeedbackEvent::Landed(revision)) => answer = Ok(Revised::Landed(revision)),
                Event::Feedback(FeedbackEvent::Refused { reason, hint }) => answer = Err(Error::new(reason, hint)),
                _ => {}
            })?;
            return Ok(Some(answer?));
        }
        if !is_running {
            return Ok(journal.dismiss(seq).map(|()| None)?);
        }
        if host.control.cancel().sleep(Duration::from_millis(50)) {
            break;
        }
    }
    Ok(Some(Revised::Queued))
}

fn project(known: &Known, repo: &Repo) -> Result<Project> {
    Project::find(&repo.root, known.of.plan.as_deref().unwrap_or("".as_ref()), known.state.settings())
}

fn revise_stopped<T>(
    recorder: &Arc<Recorder>,
    known: &Known,
    repo: &Repo,
    host: &Host,
    act: impl FnOnce(&Reviser) -> Result<T, Ending>,
) -> Result<T, Ending> {
    let (env, branch) = (&host.env, known.state.start.branch.clone().unwrap_or_default());
    Workspace::recover(recorder, env, false)?;
    executor::recover(recorder, env)?;
    loops::bring_up_to_date(recorder, repo, env)?.into_iter().try_for_each(|remark| recorder.warn(remark))?;
    let holder = repo.checkout_of(&branch, env)?;
    let _lock = holder.as_ref().map(|it| Store::of(repo).lock_checkout(&it.root, &known.of.name)).transpose()?;
    let checked_in = holder.as_ref().unwrap_or(repo);

    let settings = known.state.settings().clone();
    let mut policy = sandbox::policy_for(repo, checked_in.root != repo.root);
    policy.hide.extend(settings.evidence.hidden_files.clone());
    let confinement = Confinement::new(&settings.sandbox, policy, &Rules::default(), env)?;
    confinement.warnings.iter().try_for_each(|warning| recorder.warn(warning))?;
    let mut place = Place { sandbox: confinement.sandbox, ..host.place(&checked_in.root) };
    redirect::mark(&mut place, &repo.root);
    let session = Session::new(recorder.clone(), settings, host, host.catalog(&repo.root, Rules::default()), place);

    let own = project(known, repo)?.own;
    let done = act(&Reviser { session: &session, repo, checked_in, branch: &branch, own: &own, env })?;
    // A merge may have brought another plan.
    loops::bring_up_to_date(recorder, repo, env)?;
    delivery::refresh(&session, repo, &branch)?;
    if let Some(side) = SideBranch::of(recorder, repo) {
        side.save(recorder, None, env)?;
        delivery::push_side_branch(&session, repo, &branch)?;
    }
    Ok(done)
}
