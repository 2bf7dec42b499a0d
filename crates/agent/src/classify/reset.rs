//! Finds when a limit lifts, in the ways that providers put it.

use super::wording;
use jiff::{
    SignedDuration, Timestamp, ZonedDateTime,
    civil::{Date, Time},
    tz::TimeZone,
};
use regex::Captures;

wording!(EPOCH = r#"(?:limit reached\||resets_?at\\?"?: ?)([0-9]{10})\b"#);
wording!(INSTANT = r"(?:resets?|again|until)(?: at| on)? ([0-9]{4}-[0-9-]{5}T[0-9:.]+(?:Z|[+-][0-9:]{5}))");
wording!(
    CLOCK = r"(?x) (?:resets?|try\ again|regain\ access) (?:\ at|\ on)? \s+
    (?: (?<date>[0-9]{4}-[0-9]{2}-[0-9]{2})
      | (?<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*
        \ (?<day>[0-9]{1,2})(?:st|nd|rd|th)? (?:,?\ (?<year>[0-9]{4}))?
      | (?<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]* )? (?:,?\s(?:at\s)?)?
    \b(?<hour>[0-9]{1,2}) (?::(?<minute>[0-9]{2}))? (?::(?<second>[0-9]{2}))? (?:\s?(?<half>[ap])\.?m\b\.?)?
    (?:\s\((?<zone>[a-z0-9_/+-]+)\) | \s(?<utc>UTC|GMT)\b)?"
);
wording!(
    DELAY = r#"(?:(?:again|retry|retrying|resets?) (?:in|after)|retry-after:|retryDelay\\?":|resets_in_seconds\\?":)[ \\"~]*([0-9].*)"#
);
wording!(AMOUNT = r"^([0-9]+(?:\.[0-9]+)?) ?([a-z]*),? ?(?:and )?");

/// When the limit that `text` speaks of resets.
pub fn time(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let epoch = || Timestamp::from_second(EPOCH.captures(text)?[1].parse().ok()?).ok();
    let instant = || INSTANT.captures(text)?[1].parse().ok();
    let clock = || CLOCK.captures_iter(text).find_map(|found| next_occurrence(&found, now));
    let later = || now.timestamp().checked_add(SignedDuration::from_secs(delay(text)?.try_into().ok()?)).ok();
    epoch().or_else(instant).or_else(clock).or_else(later)
}

/// The seconds in "try again in 2 days 17 hours" or "reset after 1h0m0s", rounded up.
pub fn delay(text: &str) -> Option<u64> {
    let mut rest = DELAY.captures(text)?.get(1)?.as_str();
    let mut seconds = None;
    while let Some(found) = AMOUNT.captures(rest) {
        let unit = match found[2].to_lowercase().as_str() {
            "d" | "day" | "days" => 86400.0,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
            "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "" | "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "ms" => 0.001,
            _ => break,
        };
        *seconds.get_or_insert(0.0) += found[1].parse::<f64>().ok()? * unit;
        rest = &rest[found[0].len()..];
    }
    seconds.map(|seconds: f64| (seconds.ceil() as u64).max(1))
}

fn next_occurrence(found: &Captures, now: &ZonedDateTime) -> Option<Timestamp> {
    let zone = match (found.name("zone"), found.name("utc")) {
        (Some(name), _) => TimeZone::get(name.as_str()).ok()?,
        (None, Some(_)) => TimeZone::UTC,
        (None, None) => now.time_zone().clone(),
    };
    let time = time_of_day(found)?;
    // A reset time that has only just passed means today and not tomorrow, because clocks differ and stated times are
    // rounded.
    let earliest = now.timestamp() - SignedDuration::from_mins(5);
    let today = earliest.to_zoned_datetime(zone.clone()).date();
    let first = match (found.name("date"), found.name("year")) {
        (Some(date), _) => date.as_str().parse().ok()?,
        (None, Some(year)) => Date::new(year.as_str().parse().ok()?, 1, 1).ok()?,
        (None, None) => today,
    };
    first
        .series(jiff::Span::new().days(1))
        .take(367)
        .filter(|date| is_the_day(found, *date))
        .filter_map(|date| zone.to_timestamp(date.to_datetime(time)).ok())
        .find(|instant| *instant > earliest)
}

fn time_of_day(found: &Captures) -> Option<Time> {
    let number = |name| found.name(name).and_then(|digits| digits.as_str().parse::<i8>().ok());
    let hour = number("hour")?;
    let hour = match found.name("half") {
        Some(half) if half.as_str().eq_ignore_ascii_case("p") => hour % 12 + 12,
        Some(_) => hour % 12,
        // A bare number is not a time.
        None => number("minute").and(Some(hour))?,
    };
    Time::new(hour, number("minute").unwrap_or(0), number("second").unwrap_or(0), 0).ok()
}

fn is_the_day(found: &Captures, date: Date) -> bool {
    [("date", "%F"), ("year", "%Y"), ("month", "%b"), ("day", "%-d"), ("weekday", "%a")].into_iter().all(
        |(name, format)| {
            let stated = found.name(name).map(|stated| stated.as_str().trim_start_matches('0'));
            stated.is_none_or(|stated| stated.eq_ignore_ascii_case(&date.strftime(format).to_string()))
        },
    )
}
