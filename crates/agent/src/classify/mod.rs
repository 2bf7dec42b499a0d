//! Reads a provider's error and says what kind of failure it is.
//!
//! Only error text is classified, because what a model says or a tool returns may quote any of these words.

mod renewal;
mod reset;

pub use renewal::Renewals;

use crate::FailureKind;
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};
use ralph_exec::Env;
use regex::{Match, Regex, RegexBuilder};

/// A case-insensitive pattern, compiled on first use.
macro_rules! wording {
    ($name:ident = $($part:literal)|+) => {
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::classify::compile(&[$($part),+].join("|")));
    };
}
pub(crate) use wording;

pub fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).case_insensitive(true).build().expect("the patterns are constants")
}

// These four patterns are exact enough to be trusted in any program's output.
wording!(
    USAGE_LIMIT = r"you(?:['’]ve| have) (?:hit|reached) your (?:[a-z0-9.'’-]+ ){0,3}limit"
        | r"(?:Go|Free)UsageLimitError"
        | r"free usage exceeded"
        | r"reached (?:your monthly|today's) .{0,40}allowance"
        | r"allowance reached"
        | r"usage[ _]limit[ _](?:has been )?(?:reached|exceeded)"
        | r"your limit will reset"
        | r"(?:hour|weekly|session|opus|sonnet) limit reached"
        | r"out of extra usage"
        | r"exhausted your (?:capacity|daily quota)"
        | r"quota will reset"
);
wording!(
    CREDIT = r"credit balance is too low"
        | r"insufficient[_ ](?:quota|credits)"
        | r"billing_error"
        | r"INSUFFICIENT_G1_CREDITS_BALANCE"
        | r"prepayment credits are depleted"
        | r"to use codex with your chatgpt plan"
        | r"workplace_individual_usage_limit_exceeded"
);
// Only a person can lift one of these, unless it says when it resets.
wording!(
    SPEND_CAP = r"(?:hit|reached|exceeded) (?:\S+ ){0,4}(?:spend|spending|credit) (?:limit|cap)"
        | r"spend(?:ing)? (?:limit|cap) (?:reached|exceeded)"
        | r"(?:you['’]re|is) out of (?:usage|credits)"
);
wording!(
    LOGIN = r"authentication_error"
        | r"invalid x-api-key"
        | r"please run /login"
        | r"incorrect api key provided"
        | r"api key not valid"
        | r"oauth token (?:has expired|revoked)"
        | r"api error: 401"
        | r"login expired"
        | r"failed to authenticate: "
        | r"failed to refresh oauth token"
        | r"(?:access token|authentication session) could not be refreshed"
        | r"(?:aws|google cloud) credentials expired or invalid"
        | r"your organization has disabled"
        | r"your account is on hold"
        | r"manual authorization is required"
);

wording!(
    LOOSE_CREDIT = r"out of credits"
        | r"insufficient (?:credit )?balance"
        | r"spend(?:ing)? cap"
        | r"out of budget"
        | r"payment required"
        | r"quota exceeded\. check your plan"
);
wording!(
    LOOSE_LOGIN = r"invalid[ _]api[ _]key"
        | r"unauthori[sz]ed"
        | r"unauthenticated"
        | r"authentication[ _](?:failed|required|consent)"
        | r"failed to (?:authenticate|refresh token|resolve aws credentials|acquire google oauth)"
        | r"re-authenticate"
        | r"invalid_grant"
        | r"sign-in was not accepted"
        | r"not logged in"
        | r"(?:no|missing) api key"
        | r"api key is (?:missing|invalid)"
        | r"set an auth method"
        | r"(?:log|sign) ?in again"
        | r"ProviderAuthError"
        | r"missing environment variable"
);
wording!(
    CONTEXT_FULL = r"(?:prompt|input) is too long"
        | r"context[ _]?(?:length|window|size|overflow)"
        | r"exceeds the maximum number of tokens"
        | r"maximum prompt length"
        | r"request_too_large"
);
wording!(
    SETUP = r"model[ _]?not[ _]?found"
        | r"(?:unknown|invalid|unsupported) model"
        | r"issue with the selected model"
        | r"model\b.{0,80}(?:not found|does not exist|is not supported)"
        | r"not a valid model"
        | r"(?:unknown|unexpected|unrecognized) (?:option|argument|flag)"
);
wording!(
    TRANSIENT = r"rate[ _-]?limit"
        | r"too many requests"
        | r"overloaded"
        | r"resource[ _]exhausted"
        | r"high demand"
        | r"at capacity"
        | r"server[ _]error"
        | r"api_error"
        | r"unavailable"
        | r"bad gateway"
        | r"timed? ?out"
        | r"connection (?:error|refused|reset|closed|failed)"
        | r"(?:unable to|cannot) connect"
        | r"fetch failed"
        | r"network"
        | r"stream disconnected"
        | r"error sending request"
        | r"socket hang up"
        | r"\bE(?:CONN[A-Z]+|NOTFOUND|AI_AGAIN)\b"
);
wording!(STATUS = r#"(?:^|\b(?:status|status ?code|code|error|http)\\?"?[: (]+)([45][0-9][0-9])\b"#);

/// The present in the user's time zone, which is how a CLI means a clock time that names none.
pub fn now(env: &Env) -> ZonedDateTime {
    let zone = TimeZone::try_system_with_tz_env(env.get("TZ").map(str::as_bytes));
    Timestamp::now().to_zoned_datetime(zone.unwrap_or(TimeZone::UTC))
}

/// Classifies the output of an unknown program. Only wording that plainly comes from a provider counts.
pub fn unmistakable(text: &str, now: &ZonedDateTime) -> Option<FailureKind> {
    let reset = |found: Match| reset::time(&text[found.start()..], now).or_else(|| reset::time(text, now));
    if CREDIT.is_match(text) {
        Some(FailureKind::Credit)
    } else if let Some(found) = SPEND_CAP.find(text) {
        Some(reset(found).map_or(FailureKind::Credit, |at| FailureKind::UsageLimit { resets_at: Some(at) }))
    } else if let Some(found) = USAGE_LIMIT.find(text) {
        Some(FailureKind::UsageLimit { resets_at: reset(found) })
    } else {
        LOGIN.is_match(text).then_some(FailureKind::Login)
    }
}

/// Classifies text that is known to be an error from a CLI or an API, with its HTTP status if one was given separately.
pub fn error(text: &str, status: Option<u16>, now: &ZonedDateTime) -> FailureKind {
    if let Some(kind) = unmistakable(text, now) {
        return kind;
    }
    let transient = || FailureKind::Transient { retry_after_secs: reset::delay(text) };
    match status.or_else(|| status_in(text)) {
        Some(401) => FailureKind::Login,
        Some(402) => FailureKind::Credit,
        _ if LOOSE_CREDIT.is_match(text) => FailureKind::Credit,
        Some(429) => transient(),
        _ if CONTEXT_FULL.is_match(text) => FailureKind::ContextFull,
        Some(408 | 409 | 500..) => transient(),
        Some(413) => FailureKind::ContextFull,
        _ if LOOSE_LOGIN.is_match(text) => FailureKind::Login,
        _ if SETUP.is_match(text) => FailureKind::Setup,
        Some(403) => FailureKind::Login,
        Some(404) => FailureKind::Setup,
        None if TRANSIENT.is_match(text) => transient(),
        _ => FailureKind::Other,
    }
}

/// The last HTTP error status that `text` mentions.
pub fn status_in(text: &str) -> Option<u16> {
    STATUS.captures_iter(text).last()?[1].parse().ok()
}

/// The seconds that a `Retry-After` header asks for, as a number or as a date.
pub fn retry_after(header: &str, now: &ZonedDateTime) -> Option<u64> {
    let seconds = header.trim().parse().ok().or_else(|| {
        let date = jiff::fmt::rfc2822::parse(header.trim()).ok()?;
        Some(date.duration_since(now).as_secs_f64())
    })?;
    Some(f64::ceil(seconds) as u64)
}

#[cfg(test)]
mod tests;
