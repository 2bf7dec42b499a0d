//! Calling an agent within the budget, through usage limits and passing errors.

use crate::{
    Error, Result,
    calls::{Session, budget::Reservation, checks, redirect, session},
    git,
    model::{Ending, Event, Limit, State},
    text,
};
use jiff::Timestamp;
use ralph_agent::{Call, FailureKind, Reply, Role, Step};
use ralph_exec::Place;
use std::{
    path::Path,
    time::{Duration, Instant},
};

/// How long a usage limit with no stated end is waited out.
const LONGEST_UNSTATED_LIMIT: Duration = Duration::from_hours(24);
/// Longer than a weekly limit.
const LONGEST_STATED_LIMIT: Duration = Duration::from_hours(8 * 24);
/// How many of one call's lines go into the journal. The rest is in its transcript.
const MOST_LINES: usize = 1000;
const LONGEST_LINE: usize = 4000;

/// How long one request has been put off, and how often.
#[derive(Default)]
struct Backoff {
    tries: u32,
    waited: Duration,
}

impl Backoff {
    /// The next pause, or `None` once `limit` has been spent waiting.
    fn pause(
        &mut self,
        stated: Option<Duration>,
        first: Duration,
        longest: Duration,
        limit: Duration,
    ) -> Option<Duration> {
        let pause = stated.unwrap_or_else(|| first.saturating_mul(1 << self.tries.min(16)).min(longest));
        let waited = self.waited;
        self.tries += 1;
        self.waited = waited.saturating_add(pause);
        (waited < limit).then_some(pause.min(LONGEST_STATED_LIMIT))
    }
}

/// A call's place among those that run side by side.
#[derive(Default)]
pub(crate) struct Lane {
    /// Goes with each line that it says.
    pub label: Option<String>,
    /// How many calls share what is left of the budget, where they cannot reserve from one [`Budget`](super::budget::Budget).
    pub sharing: usize,
}

impl Session {
    /// Makes `call`, waiting and trying again as long as that is worth it.
    ///
    /// A failure that is left in the reply is about this piece of work. One that no other work would escape ends the run.
    pub fn ask(&self, agent: &str, call: Call) -> Result<Reply, Ending> {
        self.ask_in(&Lane::default(), agent, call)
    }

    /// As [`Self::ask`], for one of several calls that run side by side.
    pub fn ask_in(&self, lane: &Lane, agent: &str, mut call: Call) -> Result<Reply, Ending> {
        call.place = self.place_for_agent(call.place)?;
        let (role, browser) = (call.role, self.start_browser(&mut call)?);
        let reply = self.ask_with_retries(lane, agent, call);
        browser.map_or(Ok(()), |browser| self.end_browser(browser, role))?;
        reply
    }

    /// An agent starts where the checks do, and in a worktree it runs the same code as they will.
    fn place_for_agent(&self, mut place: Place) -> Result<Place> {
        let dir = self.settings.dir();
        place.env.set("GIT_COMMITTER_NAME", git::AGENT);
        let has_python = |folder: &Path| ["pyproject.toml", "setup.py"].iter().any(|it| folder.join(it).exists());
        if redirect::variables(&mut place) && dir.ancestors().any(|folder| has_python(&place.dir.join(folder))) {
            self.scratch.hook_python(&mut place)?;
        }
        Ok(checks::starting_in(dir, place))
    }

    fn ask_with_retries(&self, lane: &Lane, agent: &str, mut call: Call) -> Result<Reply, Ending> {
        call.prompt = self.mask(&call.prompt);
        call.system = call.system.map(|system| self.mask(&system));
        let (mut limits, mut errors) = (Backoff::default(), Backoff::default());
        let (seconds, minutes) = (Duration::from_secs, Duration::from_mins);
        let mut wants_everything = false;
        loop {
            let agent = self.wait_for_agent(agent)?;
            let reserved = self.reserve(call.role, wants_everything)?;
            let reply = self.call_once(lane, reserved.as_ref(), &agent, &mut call)?;
            self.control.go_on()?;
            let Some(failure) = &reply.failure else {
                reserved.iter().for_each(|reserved| reserved.learn(&reply.usage));
                return Ok(reply);
            };
            if failure.kind == FailureKind::OverBudget && reserved.is_some_and(|reserved| !reserved.is_everything) {
                self.recorder
                    .notice("The call needs more than its share of the budget, and waits for what is left.")?;
                wants_everything = true;
                continue;
            }
            let said = text::one_line(&failure.message, 500);
            let refuse = |what: &str, hint: &str| Err(Error::new(format!("{agent} {what}: {said}"), hint).into());
            let (pause, reason) = match failure.kind {
                FailureKind::Login => {
                    return refuse("was refused its login", "Log in again or set a valid key, then resume.");
                }
                FailureKind::Credit => {
                    return refuse("is out of credit", "Add credit or give another --agent, then resume.");
                }
                FailureKind::Setup => {
                    return refuse("cannot work", "Check the agent's name, model and program, then resume.");
                }
                FailureKind::UsageLimit { resets_at } => {
                    let left = resets_at.and_then(|at| Duration::try_from(at.duration_since(Timestamp::now())).ok());
                    // A provider's clock may be a little behind ours.
                    let stated = left.map(|left| left + seconds(1));
                    let limit = if stated.is_some() { LONGEST_STATED_LIMIT } else { LONGEST_UNSTATED_LIMIT };
                    (limits.pause(stated, seconds(5), minutes(30), limit), "usage limit")
                }
                FailureKind::Transient { retry_after_secs } => {
                    let stated = retry_after_secs.map(|after| seconds(after.max(1)));
                    (errors.pause(stated, seconds(2), minutes(5), self.settings.limits.retry_for), "passing error")
                }
                _ => return Ok(reply),
            };
            let Some(pause) = pause else {
                let waited = text::duration(limits.waited.saturating_add(errors.waited));
                return refuse(
                    &format!("still fails after about {waited} of waiting"),
                    "Resume when the service is back.",
                );
            };
            let until = Timestamp::now().saturating_add(pause).unwrap_or(Timestamp::MAX);
            self.recorder.record(Event::AgentLimited { agent, until, reason: format!("{reason}: {said}") })?;
        }
    }

    /// Waits until the calls in flight leave enough of the budget for this one.
    fn reserve(&self, role: Role, wants_everything: bool) -> Result<Option<Reservation<'_>>, Ending> {
        let Some(budget) = &self.budget else { return Ok(None) };
        let standing = |state: &State| {
            let open = state.board.cards.iter().filter(|card| card.is_open() && card.held.is_none()).count();
            (state.spent_this_run, open * self.settings.best_of as usize)
        };
        loop {
            let reserved = budget.reserve(role, wants_everything, || self.state(standing));
            self.control.go_on()?;
            self.check_budget()?;
            if reserved.is_some() {
                return Ok(reserved);
            }
        }
    }

    /// Returns `agent`, or the fallback while `agent` is limited, and sleeps while both are.
    fn wait_for_agent(&self, agent: &str) -> Result<String, Ending> {
        self.control.go_on()?;
        self.check_budget()?;
        let now = Timestamp::now();
        let candidates = [agent].into_iter().chain(self.settings.fallback.as_deref());
        let (elapsed, free) = self.recorder.state(|state| {
            let limit = |name: &str| state.limited.get(name).filter(|(until, _)| *until > now).cloned();
            let soonest =
                candidates.map(|name| (limit(name), name)).min_by_key(|(limit, _)| limit.as_ref().map(|l| l.0));
            (state.elapsed(now), soonest)
        });
        let (limit, name) = free.unwrap_or((None, agent));
        let Some((until, reason)) = limit else { return Ok(name.to_owned()) };
        let left = || Duration::try_from(until.duration_since(Timestamp::now())).ok().filter(|left| !left.is_zero());
        if let Some(time) = self.settings.limits.time.filter(|&time| elapsed + left().unwrap_or_default() >= time) {
            let time = text::duration(time);
            let reason = format!("--max-time {time} would be reached while waiting until {until:.0} ({reason})");
            return Err(Limit::MaxTime.ending(reason));
        }
        self.recorder.record(Event::WaitStarted { until, reason })?;
        // Short sleeps by the wall clock, since a sleeping laptop stops every other.
        while let Some(left) = left() {
            self.control.sleep(left.min(Duration::from_secs(1)))?;
        }
        self.wait_for_agent(agent)
    }

    fn call_once(&self, lane: &Lane, reserved: Option<&Reservation>, name: &str, call: &mut Call) -> Result<Reply> {
        let (agent, limits, role) = (self.agent(name)?, &self.settings.limits, call.role);
        let (spent, elapsed) = self.recorder.state(|state| (state.spent_this_run, state.elapsed(Timestamp::now())));
        let time_left = limits.time.map(|time| time.saturating_sub(elapsed));
        let transcript = self.transcript(&role.to_string());
        call.timeout = limits.attempt_timeout.into_iter().chain(time_left).min();
        call.idle_timeout = limits.idle_timeout;
        let sharing = if reserved.is_some() { 1 } else { lane.sharing.max(1) };
        (call.max_cost, call.max_tokens) = reserved.and_then(Reservation::allowance).unwrap_or((
            limits.cost.map(|cost| (cost - spent.known_cost) / sharing as f64),
            limits.tokens.map(|tokens| tokens.saturating_sub(spent.tokens) / sharing as u64),
        ));
        call.transcript = Some(transcript.clone());

        self.recorder.record(Event::CallStarted { role, agent: name.to_owned(), transcript })?;
        let began = Instant::now();
        let mut steps = Steps { session: self, role, lane, line: String::new(), lines: 0, has_worked: false };
        let mut reply = agent.call(call, &mut |step| steps.take(step));
        steps.end_line();
        self.record_denials(reply.failure.as_ref().map_or("", |failure| &failure.message), &call.place)?;

        reply.text = self.mask(&reply.text);
        if let Some(failure) = &mut reply.failure {
            failure.message = self.mask(&failure.message);
            // A call that was turned away cost nothing, and must not make the whole run's cost unknown.
            let ran_on = matches!(failure.kind, FailureKind::TimedOut | FailureKind::Idle | FailureKind::Cancelled);
            if agent.about().priced && !ran_on && !steps.has_worked && reply.usage.tokens() == 0 {
                reply.usage.cost_usd.get_or_insert(0.0);
            }
        }
        let (usage, failure, seconds) = (reply.usage, reply.failure.clone(), began.elapsed().as_secs_f64());
        self.recorder.record(Event::CallFinished { role, agent: name.to_owned(), usage, seconds, failure })?;
        // Some CLIs choose their own model, and only a call shows that nobody prices it.
        if limits.cost.is_some() && usage.cost_usd.is_none() && usage.output_tokens > 0 {
            return Err(Error::new(
                format!("--max-cost cannot be kept: {name} used a model whose cost is neither reported nor priced"),
                session::price_hint(name, &*agent),
            ));
        }
        if limits.cost.is_some() && usage.cost_usd.is_none() && steps.has_worked && reply.failure.is_some() {
            self.recorder
                .warn(format!("{name} ended before it said what it had used, so --max-cost does not count that."))?;
        }
        Ok(reply)
    }
}

/// Turns what an agent streams into events: masked, in whole lines, and only so many.
struct Steps<'a> {
    session: &'a Session,
    role: Role,
    lane: &'a Lane,
    line: String,
    lines: usize,
    /// Whether a model has answered, which costs something even where nothing is reported.
    has_worked: bool,
}

impl Steps<'_> {
    fn take(&mut self, step: Step) {
        let role = self.role;
        self.has_worked |= matches!(step, Step::Text(_) | Step::Tool { .. });
        let event = match step {
            Step::Text(text) => return self.take_text(&text),
            Step::Usage(_) => return,
            Step::Tool { name, input } => Event::AgentTool { role, name, input: self.fit(&input) },
            Step::Denied { name, input, reason } => {
                Event::AgentDenied { role, name, input: self.fit(&input), reason: self.fit(&reason) }
            }
            Step::Notice(text) => Event::Notice { text: self.fit(&text) },
        };
        self.end_line();
        self.record(event);
    }

    fn take_text(&mut self, text: &str) {
        for piece in text.split_inclusive('\n') {
            if self.lines > MOST_LINES {
                return;
            }
            // Twice the length that is shown, so that no secret is cut in two before it is masked.
            self.line.push_str(&piece[..piece.floor_char_boundary((2 * LONGEST_LINE).saturating_sub(self.line.len()))]);
            if piece.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if line.is_empty() {
            return;
        }
        self.lines += 1;
        self.record(match self.lines {
            ..=MOST_LINES => {
                Event::AgentText { role: self.role, text: self.fit(line.trim_end()), lane: self.lane.label.clone() }
            }
            _ => Event::Notice { text: "The rest of this call's text is in its transcript.".to_owned() },
        });
    }

    fn fit(&self, text: &str) -> String {
        text::shorten(&self.session.mask(text), LONGEST_LINE)
    }

    fn record(&self, event: Event) {
        // A journal that cannot be written fails again when the call ends, where the error can be returned.
        self.session.recorder.record(event).ok();
    }
}
