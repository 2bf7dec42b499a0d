//! Turns genai's errors into failures.

use crate::{
    Failure, FailureKind,
    classify::{self, wording},
};
use genai::Error;
use jiff::ZonedDateTime;
use serde_json::Value;

wording!(
    NO_TOOLS = r"(?:not|n't) support (?:tool|function)"
        | r"no endpoints found that support tool"
        | r"tool choice requires"
        | r"tools param requires"
        | r"(?:tools?|function)(?: use| calling)?\W* (?:is|are) (?:not supported|not enabled|unsupported)"
);

pub fn refuses_tools(failure: &Failure) -> bool {
    NO_TOOLS.is_match(&failure.message)
}

pub fn failure(error: &Error, host: &str, now: &ZonedDateTime) -> Failure {
    match error {
        // Genai wraps an HTTP status that arrives on a stream in another error.
        Error::WebStream { error, .. } => match error.downcast_ref::<Error>() {
            Some(inner) => failure(inner, host, now),
            None => {
                let causes = std::iter::successors(Some(&**error as &dyn std::error::Error), |error| error.source());
                let cause = causes.last().map(ToString::to_string).unwrap_or_default();
                Failure::new(
                    FailureKind::Transient { retry_after_secs: None },
                    format!("the connection to {host} failed: {cause}"),
                )
            }
        },
        Error::HttpError { status, body, headers, .. } => {
            let header =
                |name: &str| headers.get(name).and_then(|value| classify::retry_after(value.to_str().ok()?, now));
            let wait = header("retry-after").or_else(|| Some(header("retry-after-ms")?.div_ceil(1000)));
            let kind = match (classify::error(body, Some(status.as_u16()), now), wait) {
                (FailureKind::Transient { .. }, Some(_)) => FailureKind::Transient { retry_after_secs: wait },
                (FailureKind::UsageLimit { resets_at: None }, Some(wait)) => FailureKind::UsageLimit {
                    resets_at: now.timestamp().checked_add(std::time::Duration::from_secs(wait)).ok(),
                },
                (kind, _) => kind,
            };
            Failure::new(kind, format!("{host} answered {status}: {}", words(body)))
        }
        Error::ChatResponse { body, .. } => in_stream(&body.to_string(), host, now),
        Error::StreamParse { serde_error, .. } => in_stream(&serde_error.to_string(), host, now),
        Error::ClientBuildFail { .. } | Error::WebModelCall { .. } => {
            Failure::new(FailureKind::Setup, error.to_string())
        }
        other => in_stream(&other.to_string(), host, now),
    }
}

/// The request was accepted, so an error with no known cause is the server's.
fn in_stream(body: &str, host: &str, now: &ZonedDateTime) -> Failure {
    let kind = match classify::error(body, None, now) {
        FailureKind::Other => FailureKind::Transient { retry_after_secs: None },
        kind => kind,
    };
    Failure::new(kind, format!("{host} broke off its reply: {}", words(body)))
}

/// The sentence in an error's body.
fn words(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    [&json["error"]["message"], &json["error"], &json["message"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or(body)
        .into()
}
