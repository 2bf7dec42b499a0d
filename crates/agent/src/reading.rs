//! Keeps what an agent's program reports as it arrives, and turns it into a reply at the end.

use crate::{
    AgentReply, AgentStep, Call, Failure, FailureKind, Usage, classify,
    meter::{Meter, Tokens},
    reply::Message,
    steps::{StepReporter, gist},
    text::{last_lines, shorten},
};
use ralph_exec::{Ended, Excerpt, Flow};
use serde_json::Value;
use std::collections::VecDeque;

/// A CLI that has retried this often in a row, or means to wait this long, is ended so that the caller can do the
/// waiting.
const MOST_RETRIES: u32 = 10;
const LONGEST_WAIT_SECS: u64 = 60;
/// A CLI meets a token that has expired as a refusal, and then renews it.
const MOST_REFUSALS: u32 = 3;

pub struct OutputReader<'a> {
    /// What messages call the program.
    name: &'a str,
    call: &'a Call,
    pub model: Option<&'a str>,
    pub steps: StepReporter<'a>,
    /// The latest error, unless work has gone on since.
    pub error: Option<Failure>,
    /// The request that was counted last, for the CLIs that repeat its usage.
    pub counted: String,
    message: Option<Message>,
    message_is_whole: bool,
    /// The id, name and input of the latest tool calls, since a denial gives only the id.
    tools: VecDeque<[String; 3]>,
    meter: Meter<'a>,
    overspent: Option<Failure>,
    retries: u32,
    /// Those of the retries that followed a refused login.
    refusals: u32,
    worked: bool,
    saw_tools: bool,
    finished: bool,
    aborted: bool,
    /// Stdout that is no event.
    stray: Message,
    stderr: Excerpt,
}

impl<'a> OutputReader<'a> {
    pub fn new(
        name: &'a str,
        call: &'a Call,
        model: Option<&'a str>,
        meter: Meter<'a>,
        on_step: &'a mut dyn FnMut(AgentStep),
    ) -> Self {
        Self {
            name,
            call,
            model,
            steps: StepReporter::new(on_step),
            error: None,
            counted: String::new(),
            message: None,
            message_is_whole: true,
            tools: VecDeque::new(),
            meter,
            overspent: None,
            retries: 0,
            refusals: 0,
            worked: false,
            saw_tools: false,
            finished: false,
            aborted: false,
            stray: Message::default(),
            stderr: Excerpt::new(1000, 4000),
        }
    }

    /// Has `read` take in the line, if it is an event.
    pub fn stdout(&mut self, line: &str, read: impl FnOnce(&Value, &mut Self)) {
        match line.trim_start().starts_with('{').then(|| serde_json::from_str::<Value>(line)) {
            _ if self.aborted => {}
            Some(Ok(event)) if event["type"].is_string() => read(&event, self),
            _ => [line, "\n"].iter().for_each(|text| self.stray.push(text.as_bytes())),
        }
    }

    pub fn stderr(&mut self, line: &str, read: impl FnOnce(&str, &mut Self)) {
        // A stack trace would push the error itself out of the excerpt.
        if !self.aborted && !line.starts_with("    at ") {
            [line, "\n"].iter().for_each(|text| self.stderr.push(text.as_bytes()));
            read(line, self);
        }
    }

    pub fn flow(&self) -> Flow {
        if self.aborted {
            Flow::Abort
        } else if self.finished || self.overspent.is_some() {
            // The message that went over the budget may be the CLI's last, so the CLI gets a moment to finish by
            // itself.
            Flow::Finish
        } else {
            Flow::Continue
        }
    }

    /// A piece of a message.
    pub fn delta(&mut self, text: &str) {
        self.progress();
        if std::mem::take(&mut self.message_is_whole) {
            self.message = None;
        }
        self.message.get_or_insert_default().push(text.as_bytes());
        self.steps.text(text);
    }

    /// What is said next is another message.
    pub fn end_message(&mut self) {
        self.message_is_whole = true;
        self.steps.end_message();
    }

    /// A whole message. The last one is the reply.
    pub fn say(&mut self, text: &str) {
        if !text.is_empty() {
            self.message_is_whole = true;
            self.delta(text);
            self.end_message();
        }
    }

    /// The reply as the final event states it.
    pub fn conclude(&mut self, text: &str) {
        match self.message {
            None => self.say(text),
            Some(_) if text.is_empty() => {}
            Some(_) => self.message = Some(text.into()),
        }
    }

    pub fn tool(&mut self, id: &str, name: &str, input: &Value) {
        self.progress();
        (self.message_is_whole, self.saw_tools) = (true, true);
        self.steps.tool(name, input);
        self.tools.truncate(100);
        self.tools.push_front([shorten(id, 200), shorten(name, 200), gist(input)]);
        self.stop_if_overspent();
    }

    /// Reports the refusal of an earlier tool call, once. False when no such call is known.
    pub fn denied(&mut self, id: &str, reason: &str) -> bool {
        let Some([_, name, input]) =
            self.tools.iter().position(|[known, ..]| known == id).and_then(|at| self.tools.remove(at))
        else {
            return false;
        };
        self.steps.denied(&name, &input.into(), reason);
        true
    }

    pub fn knows_tool(&self, id: &str) -> bool {
        self.tools.iter().any(|[known, ..]| known == id)
    }

    pub fn has_seen_tools(&self) -> bool {
        self.saw_tools
    }

    /// Adds one request's usage.
    pub fn used(&mut self, tokens: Tokens, cost: Option<f64>) {
        if tokens.is_empty() && cost.is_none() {
            return;
        }
        let was_overspent = self.overspent.is_some();
        self.meter.add(tokens, cost);
        self.steps.usage(self.meter.usage());
        self.overspent = self.meter.overspent(self.call);
        if was_overspent {
            self.stop_if_overspent();
        }
    }

    /// Replaces the running count with the CLI's own total.
    pub fn total(&mut self, tokens: Tokens, cost: Option<f64>) {
        let counted = self.meter.usage();
        let tokens =
            if tokens.is_empty() { Tokens::apart(counted.input_tokens, 0, 0, counted.output_tokens) } else { tokens };
        self.meter.clear();
        self.meter.add(tokens, cost.or(counted.cost_usd));
        self.steps.usage(self.meter.usage());
    }

    /// Replaces the running cost. As with [`Self::used`], what comes after the budget has run out ends the call.
    pub fn total_so_far(&mut self, cost: f64) {
        let has_grown = self.meter.usage().cost_usd < Some(cost);
        self.total(Tokens::default(), Some(cost));
        if std::mem::replace(&mut self.overspent, self.meter.overspent(self.call)).is_some() && has_grown {
            self.stop_if_overspent();
        }
    }

    pub fn usage(&self) -> Usage {
        self.meter.usage()
    }

    pub fn classify(&self, error: &str, status: Option<u16>) -> FailureKind {
        classify::error(error, status, &classify::now(&self.call.place.env))
    }

    /// An error event. The CLI may still recover from it.
    pub fn fail(&mut self, error: &str, status: Option<u16>) {
        self.fail_as(self.classify(error, status), error);
    }

    pub fn fail_as(&mut self, kind: FailureKind, error: &str) {
        use FailureKind::{Credit, Other, Transient, UsageLimit};
        let kind = match (self.error.as_ref().map(|earlier| earlier.kind), kind) {
            // An event's exact time is better than the one in the sentence that follows it.
            (Some(exact @ UsageLimit { resets_at: Some(_) }), UsageLimit { .. } | Credit) => exact,
            (Some(limit @ UsageLimit { .. }), Transient { .. }) => limit,
            (Some(earlier), Other) => earlier,
            (_, kind) => kind,
        };
        self.error = Some(Failure::new(kind, if error.is_empty() { "the CLI reported an error" } else { error }));
    }

    pub fn cut_off(&mut self) {
        self.error = Some(Failure::cut_off());
    }

    /// The CLI announces that it will try again after the latest error, which is not always worth waiting for.
    pub fn retrying(&mut self, delay_ms: Option<u64>) {
        let Some(error) = &mut self.error else { return };
        self.retries += 1;
        self.refusals += u32::from(error.kind == FailureKind::Login);
        // A limit that lifts within moments is only a throttle, whatever its wording.
        if let FailureKind::UsageLimit { resets_at: Some(reset) } = error.kind
            && reset.duration_since(jiff::Timestamp::now()).as_secs() <= LONGEST_WAIT_SECS as i64
        {
            error.kind = FailureKind::Transient { retry_after_secs: None };
        }
        let delay = delay_ms.map(|ms| ms.div_ceil(1000)).filter(|secs| *secs > LONGEST_WAIT_SECS);
        match &mut error.kind {
            FailureKind::Credit | FailureKind::UsageLimit { .. } => self.aborted = true,
            FailureKind::Transient { retry_after_secs: wait } if delay.max(*wait) > Some(LONGEST_WAIT_SECS) => {
                *wait = delay.max(*wait);
                self.aborted = true;
            }
            _ if self.retries > MOST_RETRIES || self.refusals > MOST_REFUSALS => self.aborted = true,
            _ => self.steps.notice(&format!("{} is trying again: {}", self.name, error.message)),
        }
    }

    /// Takes in an error from the CLI's log. Only the kinds that the CLI retries are read here, because the others also
    /// arrive as events.
    pub fn logged_retry(&mut self, error: &str) {
        let kind = self.classify(error, None);
        if !self.finished
            && matches!(kind, FailureKind::Transient { .. } | FailureKind::UsageLimit { .. } | FailureKind::Credit)
        {
            self.fail_as(kind, error);
            self.retrying(None);
        }
    }

    /// Notes that the CLI has sent its final event.
    pub fn finish(&mut self) {
        self.finished = true;
    }

    pub fn progress(&mut self) {
        if self.aborted {
            return;
        }
        (self.error, self.retries, self.refusals, self.worked) = (None, 0, 0, true);
    }

    fn stop_if_overspent(&mut self) {
        if let Some(overspent) = &self.overspent {
            (self.error, self.aborted) = (Some(overspent.clone()), true);
        }
    }

    pub fn reply(mut self, ended: Ended) -> AgentReply {
        self.steps.end_message();
        let stray = AgentReply::new(&self.stray, Default::default(), None).text;
        let failure = self.failure(ended, &stray);
        AgentReply::new(self.message.as_ref().unwrap_or(&self.stray), self.meter.usage(), failure)
    }

    fn failure(&mut self, ended: Ended, stray: &str) -> Option<Failure> {
        let stderr = last_lines(&self.stderr.text(), 12);
        match (self.error.take(), Failure::interruption(ended)) {
            (None, _) if self.finished => None,
            (_, Some(cancelled)) if ended == Ended::Cancelled => Some(cancelled),
            // Gemini leaves the HTTP status out of its event.
            (Some(error), None) if error.kind == FailureKind::Other => Some(Failure {
                kind: classify::status_in(&stderr)
                    .map_or(error.kind, |status| self.classify(&error.message, Some(status))),
                ..error
            }),
            (Some(error), _) if error.kind != FailureKind::Other => Some(error),
            (_, Some(interruption)) => Some(interruption),
            _ if ended.success() => None,
            _ => self.overspent.take().or_else(|| Some(self.failure_without_event(ended, &stderr, stray))),
        }
    }

    fn failure_without_event(&self, ended: Ended, stderr: &str, stray: &str) -> Failure {
        let words = format!("{stderr}\n{}", shorten(&last_lines(stray, 3), 2000));
        let kind = if self.worked {
            // By now stderr may hold what the tools printed.
            classify::unmistakable(&words, &classify::now(&self.call.place.env)).unwrap_or(FailureKind::Other)
        } else if matches!(ended, Ended::Exited(126 | 127)) {
            FailureKind::Setup
        } else {
            self.classify(&words, None)
        };
        Failure::new(kind, format!("{} {ended}: {}", self.name, words.trim()).trim_end_matches([':', ' ']))
    }
}
