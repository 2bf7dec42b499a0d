//! Gathering one try's events into reports that stay inside the server's limits, however long it runs.
//!
//! Temporal allows 2 MB in a payload, and 10,000 signals and 50 MB in a history, which five tries may share.

use crate::model::{Event, jobs::JobEvent};
use std::{
    mem,
    time::{Duration, Instant},
};

const PACE: Duration = Duration::from_millis(500);
const LARGEST_EVENT: usize = 64 << 10;
const LARGEST_REPORT: usize = 192 << 10;
/// The bytes and the reports after which what an agent says is left to its transcript.
const FOR_CHATTER: (usize, usize) = (1 << 20, 1500);
/// After these only what changes the loop's state is sent, and with the last report.
const FOR_ALL: (usize, usize) = (2 << 20, 1900);

#[derive(Default)]
pub(crate) struct Outbox {
    /// Every call that has ended.
    pub calls: Vec<Event>,
    /// Each with its size.
    waiting: Vec<(Event, usize)>,
    bytes: usize,
    reports: usize,
    last_sent: Option<Instant>,
    has_left_out: bool,
}

impl Outbox {
    pub fn add(&mut self, event: &Event) {
        let mut event = event.clone();
        let allowance = match &mut event {
            // The result comes back through git.
            Event::Job(JobEvent::Finished(_)) => return,
            Event::CallFinished { failure, .. } => {
                failure.iter_mut().for_each(|failure| failure.message = crate::text::shorten(&failure.message, 1000));
                self.calls.push(event.clone());
                None
            }
            Event::Job(_) | Event::AttemptWorked { .. } | Event::TaskPrechecked { .. } => None,
            Event::AgentText { .. } | Event::AgentTool { .. } | Event::Notice { .. } => Some(FOR_CHATTER),
            _ => Some(FOR_ALL),
        };
        let size = serde_json::to_vec(&event).map_or(0, |json| json.len());
        if allowance
            .is_some_and(|(bytes, reports)| size > LARGEST_EVENT || self.bytes >= bytes || self.reports >= reports)
        {
            if !mem::replace(&mut self.has_left_out, true) {
                let text = "This attempt has more to say than is sent live. Its transcripts come with its work.";
                self.waiting.push((Event::Notice { text: text.to_owned() }, text.len()));
            }
            return;
        }
        self.bytes += size;
        self.waiting.push((event, size));
    }

    /// The reports that it is time to send.
    pub fn due(&mut self, now: Instant) -> Vec<Vec<Event>> {
        if self.waiting.is_empty() || self.reports >= FOR_ALL.1 || self.last_sent.is_some_and(|last| now < last + PACE)
        {
            return Vec::new();
        }
        self.last_sent = Some(now);
        self.rest()
    }

    pub fn rest(&mut self) -> Vec<Vec<Event>> {
        let (mut reports, mut room) = (Vec::<Vec<Event>>::new(), 0);
        for (event, size) in mem::take(&mut self.waiting) {
            match reports.last_mut() {
                Some(report) if size <= room => report.push(event),
                _ => {
                    reports.push(vec![event]);
                    room = LARGEST_REPORT;
                }
            }
            room = room.saturating_sub(size);
        }
        self.reports += reports.len();
        reports
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ralph_agent::{Role, Usage};

    #[test]
    fn a_day_of_chatter_stays_inside_a_fifth_of_the_limits_and_loses_no_cost() {
        for length in [1, 4000, 100_000] {
            let (mut outbox, mut reports, began) = (Outbox::default(), Vec::new(), Instant::now());
            let (agent, usage) = (String::from("claude"), Usage::default());
            let call = Event::CallFinished { role: Role::Worker, agent, usage, seconds: 1.0, failure: None };
            let text = Event::AgentText { role: Role::Worker, text: "x".repeat(length), lane: None };
            let steps = if length > LARGEST_EVENT { 100 } else { 4000 };
            for step in 0..steps {
                outbox.add(&text);
                outbox.add(&call);
                reports.extend(outbox.due(began + Duration::from_hours(24) / steps * step));
            }
            reports.extend(outbox.rest());

            let sizes: Vec<usize> = reports.iter().map(|report| serde_json::to_vec(report).unwrap().len()).collect();
            assert!(reports.len() < 2000, "{} reports", reports.len());
            assert!(sizes.iter().all(|&size| size < 256 << 10));
            assert!(sizes.iter().sum::<usize>() < 10 << 20);
            let count = |kind: fn(&Event) -> bool| reports.iter().flatten().filter(|event| kind(event)).count();
            assert_eq!(count(|event| matches!(event, Event::CallFinished { .. })), steps as usize);
            assert_eq!(count(|event| matches!(event, Event::Notice { .. })), 1);
        }
    }

    #[test]
    fn the_first_event_goes_at_once_and_those_close_behind_go_together() {
        let (mut outbox, now) = (Outbox::default(), Instant::now());
        let mut add_at = |millis| {
            outbox.add(&Event::Notice { text: String::new() });
            outbox.due(now + Duration::from_millis(millis)).iter().map(Vec::len).collect::<Vec<_>>()
        };
        assert_eq!([add_at(0), add_at(100), add_at(600)], [vec![1], vec![], vec![2]]);
    }
}
