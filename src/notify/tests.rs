use super::{notice::Throttle, target::Target};
use jiff::Timestamp;
use ralph_engine::{Entry, Event, State};

#[test]
fn a_target_is_known_by_its_prefix_or_its_host() {
    for (text, kind) in [
        ("desktop", "desktop"),
        ("https://hooks.slack.com/services/T/B/x", "Slack"),
        ("https://hooks.slack.com.example.com/x", "webhook"),
        ("https://ntfy.sh/night", "ntfy"),
        ("json:https://ntfy.sh/night", "webhook"),
        ("slack:https://chat.example.com/hooks/x", "Slack"),
        ("curl -d @- https://example.com/x", "command"),
        ("TO=https://example.com/x ~/bin/tell", "command"),
        ("cmd:desktop", "command"),
    ] {
        assert_eq!(Target::parse(text).map(|target| target.kind()), Ok(kind), "{text}");
    }
    for text in ["", "cmd: ", "htps://example.com", "ntfy:night", "https://ntfy.sh", "ntfy.sh/night", "./tell.sh"] {
        assert!(Target::parse(text).is_err(), "{text}");
    }
}

/// The seconds at which these events gave a notice.
fn told(events: impl IntoIterator<Item = (i64, Event)>) -> Vec<i64> {
    let (mut throttle, state) = (Throttle::default(), State::default());
    let entries = events.into_iter().map(|(at, event)| Entry::new(event, second(at)));
    entries.filter_map(|entry| throttle.notice(&entry, &state)).map(|notice| notice.at.as_second()).collect()
}

fn second(at: i64) -> Timestamp {
    Timestamp::from_second(at).unwrap()
}

fn wait(at: i64, seconds: i64) -> (i64, Event) {
    (at, Event::WaitStarted { until: second(at + seconds), reason: "usage limit".into() })
}

fn call_works(at: i64) -> (i64, Event) {
    let (role, usage) = (ralph_agent::Role::Worker, ralph_agent::Usage::default());
    (at, Event::CallFinished { role, agent: "any".into(), usage, seconds: 1.0, failure: None })
}

#[test]
fn waits_are_told_once_when_they_come_to_a_minute() {
    assert_eq!(told((0..1000).map(|n| wait(n * 20, 20))), [40]);
    assert!(told((0..100).flat_map(|n| [wait(n * 30, 20), call_works(n * 30 + 25)])).is_empty());
}

#[test]
fn each_kind_is_told_three_times_an_hour_at_most() {
    let hourly = [0, 100, 200, 3600, 3700, 3800];
    assert_eq!(told((0..70).flat_map(|n| [wait(n * 100, 90), call_works(n * 100 + 95)])), hourly);
    let block = |n: i64| (n * 100, Event::TaskBlocked { task: format!("t{n}"), reason: "red".into(), saved: None });
    assert_eq!(told((0..70).map(block)), hourly);
}
