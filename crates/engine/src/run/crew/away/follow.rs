//! Following one attempt that is out, until it ends or is called off.

use super::{Link, hearing::Hearing};
use crate::{
    Result,
    calls::Control,
    fleet::{News, Ticket},
    journal::Recorder,
    model::{
        Ending, Event,
        jobs::{Flight, JobEvent, Remote},
    },
};
use jiff::Timestamp;
use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

const LOOK_EVERY: Duration = Duration::from_millis(200);
const LONG_SILENCE: Duration = Duration::from_secs(10);
/// How long a worker gets to stop and hand in its work.
const GRACE: Duration = Duration::from_secs(12);

impl Link {
    /// Returns what cut the attempt short, if that should end the run. On an error it is still out, for the next run.
    pub(super) fn follow(&self, job: &Recorder, iteration: u32, control: &Control) -> Result<Option<Ending>, Ending> {
        let flight = job.state(|state| state.jobs.flights.get(&iteration).cloned());
        let Some(Flight { attempt, away: Some(Remote { order, heard }), .. }) = flight else { return Ok(None) };
        let ticket = self.ticket(iteration, order);
        let mut hearing = Hearing::new(attempt, self.evidence_folder(), heard);
        let end = self.await_end(job, &ticket, &mut hearing, control)?;
        Ok(self.collect(job, &hearing, &ticket, end, control)?)
    }

    fn await_end(
        &self,
        job: &Recorder,
        ticket: &Ticket,
        hearing: &mut Hearing,
        control: &Control,
    ) -> Result<Result<Option<String>, String>, Ending> {
        let (tell, news) = mpsc::channel();
        let _following = self.fleet.follow(ticket, tell);
        let (mut reachable, mut last_word, mut called_off) = (None, Instant::now(), None::<Instant>);
        let mut began_too_late = false;
        loop {
            let over_budget = || job.state(|state| state.over_budget(Timestamp::now()).is_some());
            match news.recv_timeout(LOOK_EVERY) {
                Ok(News::Ended(end)) => return Ok(end),
                Ok(News::Report(report)) => {
                    last_word = Instant::now();
                    for event in hearing.admit(report) {
                        // A worker knows only what had been spent when its order was written.
                        began_too_late |= matches!(event, Event::CallStarted { .. }) && over_budget();
                        began_too_late |= matches!(event, Event::Job(JobEvent::Taken { .. })) && control.is_stopping();
                        job.record(event)?;
                    }
                    // What is waiting in the channel may say that it has finished.
                    continue;
                }
                Ok(News::Reached { anew }) => {
                    reachable = Some(true);
                    self.find_server()?;
                    if anew && hearing.start_over() {
                        let (iteration, order) = (hearing.attempt.iteration, ticket.order.clone());
                        job.record(Event::Job(JobEvent::Sent { iteration, order }))?;
                    }
                    continue;
                }
                Ok(News::Unreachable(why)) => {
                    reachable = Some(false);
                    self.lose_server(&why)?;
                }
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(Err("its news stopped coming".to_owned())),
            }

            // As in a job here, a plain stop lets a call run on, and ends a wait.
            let unwanted = (control.is_stopping() || over_budget()) && !hearing.is_at_work();
            if reachable.is_some() && (unwanted || began_too_late || control.go_on().is_err()) {
                let at_once = !hearing.was_taken() || called_off.is_some_and(|at| at.elapsed() > GRACE);
                let told = match called_off {
                    _ if at_once => self.fleet.withdraw(ticket),
                    None => self.fleet.call_off(ticket),
                    Some(_) => continue,
                };
                if let Err(error) = told {
                    let iteration = hearing.attempt.iteration;
                    self.recorder
                        .warn(format!("Iteration {iteration} goes on, for the next run to collect: {error}"))?;
                    return Err(if control.is_stopping() { control.ending() } else { error.into() });
                }
                if at_once {
                    return Ok(Ok(None));
                }
                called_off = Some(Instant::now());
            } else if last_word.elapsed() > LONG_SILENCE {
                self.look_into_silence(hearing.was_taken())?;
            }
        }
    }
}
