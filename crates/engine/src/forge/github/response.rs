//! Reading what `gh api --include` prints.

use crate::{Error, Result, text};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::{collections::HashMap, time::Duration};

pub(super) const LOG_IN: &str = "Run `gh auth login`, or set GH_TOKEN, then run again.";

/// What GitHub asks for when a limit names no time.
const UNSTATED_WAIT: u64 = 60;

#[derive(Debug, Clone)]
pub(crate) struct Response {
    pub status: u16,
    pub body: String,
    /// The method and the path.
    asked: String,
    /// By lower-case name.
    headers: HashMap<String, String>,
}

impl Response {
    pub(super) fn read(asked: &str, output: &[u8]) -> Option<Self> {
        let output = String::from_utf8_lossy(output);
        let (status, mut rest) = output.strip_prefix("HTTP/")?.split_once('\n')?;
        let mut headers = HashMap::new();
        while let Some((line, after)) = rest.split_once('\n') {
            rest = after;
            let Some((name, value)) = line.split_once(':') else { break };
            headers.insert(name.to_ascii_lowercase(), value.trim().to_owned());
        }
        let status = status.split_whitespace().nth(1)?.parse().ok()?;
        Some(Self { status, body: rest.to_owned(), asked: asked.to_owned(), headers })
    }

    pub fn ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub(super) fn etag(&self) -> Option<&str> {
        self.headers.get("etag").map(String::as_str)
    }

    /// The body of a success. An empty one reads as `null`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        if !self.ok() {
            return Err(self.refusal());
        }
        let body = if self.body.trim().is_empty() { "null" } else { &self.body };
        serde_json::from_str(body).map_err(|error| self.unreadable(&error))
    }

    /// GraphQL reports its errors with a status of 200.
    pub(super) fn data<T: DeserializeOwned>(&self) -> Result<T> {
        let mut answer: Value = self.json()?;
        if answer["errors"].is_array() {
            return Err(self.refusal());
        }
        let data = answer.get_mut("data").map(Value::take).unwrap_or_default();
        serde_json::from_value(data).map_err(|error| self.unreadable(&error))
    }

    /// GitHub's own words for a refusal.
    pub fn message(&self) -> String {
        let body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let errors = body["errors"].as_array().into_iter().flatten();
        let details = errors.filter_map(|error| error.as_str().or(error["message"].as_str()));
        let said: Vec<&str> = body["message"].as_str().into_iter().chain(details).collect();
        text::one_line(&if said.is_empty() { self.body.clone() } else { said.join(": ") }, 500)
    }

    pub fn refusal(&self) -> Error {
        let hint = match self.status {
            401 => LOG_IN,
            403 | 404 => "Check with `gh auth status` that this login and its token may do that, then run again.",
            500.. => "That is a fault at GitHub. Run again later.",
            _ => "Mend what GitHub reports and run again.",
        };
        Error::new(format!("GitHub refused {} (HTTP {}): {}", self.asked, self.status, self.message()), hint)
    }

    fn unreadable(&self, error: &serde_json::Error) -> Error {
        let error = text::one_line(&error.to_string(), 200);
        Error::new(
            format!("GitHub's answer to {} cannot be read: {error}", self.asked),
            "Check that the host is a GitHub server, then run again.",
        )
    }

    /// How long to wait, if this says that a rate limit was hit.
    pub(super) fn rate_limit(&self, now: Timestamp) -> Option<Duration> {
        let number = |name: &str| self.headers.get(name)?.parse::<u64>().ok();
        let (stated, used_up) = (number("retry-after"), number("x-ratelimit-remaining") == Some(0));
        let says_so = || self.message().to_lowercase().contains("rate limit");
        let limited = match self.status {
            429 => true,
            403 => stated.is_some() || used_up || says_so(),
            200 => self.asked.ends_with(" graphql") && self.data::<Value>().is_err() && says_so(),
            _ => false,
        };
        let reset = number("x-ratelimit-reset").filter(|_| used_up);
        let until_reset = reset.map(|reset| reset.saturating_add(1).saturating_sub(now.as_second().unsigned_abs()));
        limited.then(|| Duration::from_secs(stated.or(until_reset).unwrap_or(UNSTATED_WAIT).max(1)))
    }

    /// The query of the next page. Nothing else of the link is used, so the login goes to no other address.
    pub(super) fn next_query(&self) -> Option<String> {
        let (before, _) = self.headers.get("link")?.split_once(">; rel=\"next\"")?;
        Some(before.rsplit_once('<')?.1.split_once('?')?.1.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(asked: &str, output: &str) -> Option<u64> {
        let now = Timestamp::from_second(1000).unwrap();
        Response::read(asked, output.as_bytes()).unwrap().rate_limit(now).map(|wait| wait.as_secs())
    }

    #[test]
    fn rate_limits_are_told_from_other_refusals() {
        let used_up = "X-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 1600\r\n\r\n";
        assert_eq!(wait("GET x", &format!("HTTP/2.0 403 Forbidden\n{used_up}{{}}")), Some(601));
        assert_eq!(wait("GET x", &format!("HTTP/2.0 200 OK\n{used_up}{{}}")), None);
        assert_eq!(wait("GET x", "HTTP/2.0 429 Too Many Requests\nRetry-After: 7\r\n\r\n"), Some(7));
        assert_eq!(wait("GET x", "HTTP/2.0 403 Forbidden\n\r\n{\"message\": \"a secondary rate limit\"}"), Some(60));
        assert_eq!(wait("GET x", "HTTP/2.0 403 Forbidden\n\r\n{\"message\": \"Must have admin rights\"}"), None);
        let errors = r#"{"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}"#;
        assert_eq!(wait("POST graphql", &format!("HTTP/2.0 200 OK\n{used_up}{errors}")), Some(601));
    }
}
