//! Acting on what other processes have asked of a running loop.

use super::Driver;
use crate::{
    executor::Checkout,
    journal::Request,
    model::{
        Ending, Event,
        feedback::{Action, FeedbackEvent},
    },
    revision::Reviser,
};

/// All but a stop and an answer wait until the work in hand has been judged.
pub(super) fn take(driver: &mut Driver) -> Result<(), Ending> {
    let session = driver.checkout.session.clone();
    session.control.heed(&session.recorder)?;
    if session.board(|board| board.worked.is_some()) {
        return Ok(());
    }
    for (seq, request) in session.recorder.requests()? {
        let Checkout { workspace, plan, .. } = &mut driver.checkout;
        match request {
            Request::Stop { .. } => continue,
            Request::Steer { note } => session.record(Event::NoteSteered { note })?,
            Request::Retry { task } => session.record(Event::TaskRetried { task })?,
            Request::Feedback { event } => session.record(Event::Feedback(event))?,
            Request::Add { task } => plan.add_requested(&task, workspace)?,
            Request::Reload { text } => plan.reload(&text, workspace)?,
            // It came after the driver had found that no job had to finish first.
            Request::Revise { .. } if session.state(|state| state.jobs.attempts().next().is_some()) => break,
            Request::Revise { key, action } => revise(driver, &key, &action)?,
        }
        // Taking a request twice is harmless, so a crash just before this line is too.
        session.recorder.dismiss(seq)?;
    }
    Ok(())
}

/// Gives the checkout back for as long as it takes, so that a revision lands just as it does between runs.
fn revise(Driver { checkout, site, env, .. }: &mut Driver, key: &str, action: &Action) -> Result<(), Ending> {
    checkout.plan.set_aside_work(&mut checkout.workspace)?;
    checkout.lander().closing_commit()?;
    checkout.workspace.hand_back()?;
    let (session, repo, project) = (&*checkout.session, checkout.workspace.repo.clone(), &checkout.plan.project);
    let reviser =
        Reviser { session, repo: &site.checkout, checked_in: &repo, branch: &site.branch, own: &project.own, env };
    if let Err(error) = reviser.perform(key, action) {
        session.control.go_on()?;
        // Once the branch may have moved, only recovery can say how things stand.
        if session.board(|board| board.revision.is_some()) {
            return Err(error.into());
        }
        session.record(Event::Feedback(FeedbackEvent::Refused { reason: error.cause, hint: error.hint }))?;
    }
    let plan = session.settings.plan_hints().read(&repo.root.join(&project.own.plan))?;
    checkout.workspace = site.take(repo, session, project, &plan, env)?;
    checkout.plan.follow(plan);
    Ok(checkout.plan.record_reading()?)
}
