//! Following one attempt that is out until it ends or is called off, and recording what came back as its job's result.

use super::{
    link::Link,
    messages::Return,
    report_filter::ReportFilter,
    transport::{Transport, with_retries},
};
use crate::{
    Result,
    calls::{
        Control,
        fleet::{News, Ticket},
    },
    journal::Recorder,
    model::{
        Ending, Event, Outcome,
        jobs::{Flight, JobEvent, Remote, Work, Yield},
    },
    text,
};
use jiff::Timestamp;
use std::{
    path::PathBuf,
    sync::mpsc,
    time::{Duration, Instant},
};

const LOOK_EVERY: Duration = Duration::from_millis(200);
const LONG_SILENCE: Duration = Duration::from_secs(10);
/// How long a worker gets to stop and hand in its work.
const GRACE: Duration = Duration::from_secs(12);

struct Follower<'a> {
    link: &'a Link,
    job: &'a Recorder,
    control: &'a Control,
    ticket: Ticket,
    filter: ReportFilter,
}

/// Returns what cut the attempt short, if that should end the run. On an error it is still out, for the next run.
pub(super) fn follow(link: &Link, job: &Recorder, iteration: u32, control: &Control) -> Result<Option<Ending>, Ending> {
    let flight = job.state(|state| state.jobs.flights.get(&iteration).cloned());
    let Some(Flight { attempt, away: Some(Remote { order, heard }), .. }) = flight else { return Ok(None) };
    let (ticket, filter) = (link.ticket(iteration, order), ReportFilter::new(attempt, attachments_folder(link), heard));
    let mut follower = Follower { link, job, control, ticket, filter };
    let end = follower.await_end()?;
    Ok(follower.collect(end)?)
}

fn attachments_folder(link: &Link) -> PathBuf {
    link.recorder.dir.join("from-workers")
}

impl Follower<'_> {
    fn await_end(&mut self) -> Result<Result<Option<String>, String>, Ending> {
        let (job, ticket, control, filter) = (self.job, &self.ticket, self.control, &mut self.filter);
        let (tell, news) = mpsc::channel();
        let _following = self.link.fleet.follow(ticket, tell);
        let (mut reachable, mut last_word, mut called_off) = (None, Instant::now(), None::<Instant>);
        let mut began_too_late = false;
        loop {
            let over_budget = || job.state(|state| state.over_budget(Timestamp::now()).is_some());
            match news.recv_timeout(LOOK_EVERY) {
                Ok(News::Ended(end)) => return Ok(end),
                Ok(News::Report(report)) => {
                    last_word = Instant::now();
                    for event in filter.admit(report) {
                        // A worker knows only what had been spent when its order was written.
                        began_too_late |= matches!(event, Event::CallStarted { .. }) && over_budget();
                        began_too_late |= matches!(event, Event::Job(JobEvent::Taken { .. })) && control.is_stopping();
                        job.record_in(Some(filter.attempt.iteration), event)?;
                    }
                    // What is waiting in the channel may say that it has finished.
                    continue;
                }
                Ok(News::Reached { anew }) => {
                    reachable = Some(true);
                    self.link.presence.find_server()?;
                    if anew && filter.start_over() {
                        let (iteration, order) = (filter.attempt.iteration, ticket.order.clone());
                        job.record(Event::Job(JobEvent::Sent { iteration, order }))?;
                    }
                    continue;
                }
                Ok(News::Unreachable(why)) => {
                    reachable = Some(false);
                    self.link.presence.lose_server(&why)?;
                }
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(Err("its news stopped coming".to_owned())),
            }

            // As in a job here, a plain stop lets a call run on, and ends a wait.
            let unwanted = (control.is_stopping() || over_budget()) && !filter.is_at_work();
            if reachable.is_some() && (unwanted || began_too_late || control.go_on().is_err()) {
                let at_once = !filter.was_taken() || called_off.is_some_and(|at| at.elapsed() > GRACE);
                let told = match called_off {
                    _ if at_once => self.link.fleet.withdraw(ticket),
                    None => self.link.fleet.call_off(ticket),
                    Some(_) => continue,
                };
                if let Err(error) = told {
                    let iteration = filter.attempt.iteration;
                    self.link
                        .recorder
                        .warn(format!("Iteration {iteration} goes on, for the next run to collect: {error}"))?;
                    return Err(if control.is_stopping() { control.ending() } else { error.into() });
                }
                if at_once {
                    return Ok(Ok(None));
                }
                called_off = Some(Instant::now());
            } else if last_word.elapsed() > LONG_SILENCE {
                self.link.presence.look_into_silence(filter.was_taken())?;
            }
        }
    }

    /// Of several tries, the one that the server accepted counts. With none, the latest has work worth keeping.
    fn collect(&self, end: Result<Option<String>, String>) -> Result<Option<Ending>> {
        let (job, ticket, control, filter) = (self.job, &self.ticket, self.control, &self.filter);
        let (attempt, folder) = (&filter.attempt, Transport::refs_of(&ticket.id));
        let mut remote_was_down = false;
        let fetch = || self.link.transport.fetch(&ticket.id, &folder).inspect_err(|_| remote_was_down = true);
        let refs = with_retries(&self.link.recorder, control, self.link.retry_for, fetch)?;
        let mut chosen: Option<(&String, Return)> = None;
        let is_accepted = |commit: &String| end.as_ref().is_ok_and(|accepted| accepted.as_ref() == Some(commit));
        // Workers that failed while the remote was down are not at fault.
        let mut trouble = end.clone().err().filter(|_| !remote_was_down);
        for (_, commit) in refs.iter().filter(|(name, _)| name.starts_with("try-")) {
            match self.open_return(commit) {
                Ok(returned) => {
                    filter.unreported(&returned).try_for_each(|call| job.record(call.clone()))?;
                    chosen = chosen.filter(|(earlier, _)| is_accepted(earlier)).or(Some((commit, returned)));
                }
                Err(error) => trouble = Some(error.cause),
            }
        }

        let (mut result, ending) = match chosen {
            Some((commit, Return { worker, result, ending, .. })) => {
                let ending =
                    ending.filter(|ending| matches!(ending.outcome, Outcome::CannotRun | Outcome::LimitReached));
                let on_worker = |ending: Ending| match ending.outcome {
                    Outcome::CannotRun => {
                        Ending { reason: format!("on the worker {worker}, {}", ending.reason), ..ending }
                    }
                    _ => ending,
                };
                (self.checked(result, commit)?, ending.map(on_worker))
            }
            None => {
                let missing = matches!(end, Ok(Some(_))).then(|| "what it returned is not on the remote".to_owned());
                let misfire =
                    trouble.or(missing).map(|why| format!("no worker served it: {}", text::one_line(&why, 500)));
                (Yield { misfire, ..Yield::default() }, None)
            }
        };
        result.iteration = attempt.iteration;
        job.record(Event::Job(JobEvent::Finished(Box::new(result))))?;
        self.link.delete_later(refs.keys().map(|name| format!("{folder}/{name}")));
        // The end of the run deletes whatever this leaves.
        self.link.transport.forget(&folder).ok();
        Ok(ending)
    }

    fn open_return(&self, commit: &str) -> Result<Return> {
        let returned: Return = self.link.transport.read(commit)?;
        // The work is paid for, so it is not thrown away for want of its transcripts.
        if returned.has_attachments
            && let Err(error) = self.link.transport.unpack(commit, &attachments_folder(self.link))
        {
            self.link.recorder.warn(format!("The transcripts from {} were lost: {error}", returned.worker))?;
        }
        Ok(returned)
    }

    /// A result that speaks only of the attempt's tasks, and whose work is what git says it is.
    fn checked(&self, mut result: Yield, returned: &str) -> Result<Yield> {
        let (attempt, ticket) = (&self.filter.attempt, &self.ticket);
        let is_its_own = |task: &String| attempt.tasks.contains(task);
        result.refused.iter_mut().for_each(|(tasks, _)| tasks.retain(is_its_own));
        result.vouched.iter_mut().for_each(|vouched| vouched.tasks.retain(|(task, _)| is_its_own(task)));
        result.vouched.take_if(|vouched| vouched.tasks.is_empty());
        if result.work.is_none() {
            return Ok(result);
        }
        let git = &self.link.transport.repo.git;
        match self.link.transport.work_under(returned)? {
            Some([commit, base, tree])
                if git.ask(&["merge-base", "--is-ancestor", &base, &ticket.order])?.is_some() =>
            {
                let saved = Work::ref_for(&self.link.recorder.of.name, attempt);
                git.bytes(&["update-ref", &saved, &commit])?;
                Ok(Yield { work: Some(Work { base, commit, tree, saved }), ..result })
            }
            _ => {
                let misfire = "a worker returned work that is not based on what it was sent".to_owned();
                Ok(Yield { misfire: Some(misfire), ..Yield::default() })
            }
        }
    }
}
