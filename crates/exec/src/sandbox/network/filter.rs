//! Which hosts a job may reach.

use std::fmt;
use std::net::IpAddr;

/// A host in one spelling, and a port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub host: String,
    pub port: u16,
}

impl Target {
    /// From `HOST`, `HOST:PORT` or `[ADDRESS]:PORT`.
    pub fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = split(text)?;
        Some(Self { host, port: port.unwrap_or(default_port) })
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.host)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// A rule names this very host.
    Named,
    /// A wider rule covers it, so the user did not vouch for where its name leads.
    Covered,
    Unlisted,
    Denied,
}

#[derive(Debug, Clone)]
pub struct Filter {
    /// With none, all is allowed.
    allow: Vec<Rule>,
    /// The agent's own hosts.
    needed: Vec<Rule>,
    deny: Vec<Rule>,
}

#[derive(Debug, Clone)]
struct Rule {
    /// Empty for any host.
    host: String,
    subdomains_only: bool,
    port: Option<u16>,
}

impl Filter {
    pub fn new(allow: &[String], deny: &[String]) -> Result<Self, String> {
        Ok(Self { allow: rules(allow)?, needed: Vec::new(), deny: rules(deny)? })
    }

    pub fn widened(&self, needed: &[String]) -> Result<Self, String> {
        Ok(Self { needed: rules(needed)?, ..self.clone() })
    }

    pub fn judge(&self, target: &Target) -> Verdict {
        let matching = |rule: &&Rule| rule.matches(target);
        let mut allowing = self.allow.iter().chain(&self.needed).filter(matching).peekable();
        // A rule that denies every host does not apply to the agent's own API hosts, without which the agent cannot
        // work.
        if self.deny.iter().filter(matching).any(|rule| !rule.host.is_empty() || allowing.peek().is_none()) {
            Verdict::Denied
        } else if allowing.peek().is_none() && !self.allow.is_empty() {
            Verdict::Unlisted
        } else if allowing.any(|rule| same_host(&rule.host, &target.host)) {
            Verdict::Named
        } else {
            Verdict::Covered
        }
    }

    /// The port of each rule that names a loopback host; `None` stands for any.
    #[cfg(target_os = "linux")]
    pub fn loopback_ports(&self) -> impl Iterator<Item = Option<u16>> {
        self.allow.iter().chain(&self.needed).filter(|rule| is_loopback(&rule.host)).map(|rule| rule.port)
    }
}

impl Rule {
    /// A pasted URL stands for its host.
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let text = text.split_once("://").map_or(Some(text), |(_, rest)| rest.split('/').next())?;
        if text == "*" {
            return Some(Self { host: String::new(), subdomains_only: false, port: None });
        }
        let below = text.strip_prefix("*.").or(text.strip_prefix('.'));
        let (host, port) = split(below.unwrap_or(text))?;
        Some(Self { host, subdomains_only: below.is_some(), port })
    }

    fn matches(&self, target: &Target) -> bool {
        let is_below = target.host.strip_suffix(&self.host).is_some_and(|front| front.ends_with('.'));
        let is_host = !self.subdomains_only && same_host(&self.host, &target.host);
        (self.host.is_empty() || is_below || is_host) && self.port.is_none_or(|port| port == target.port)
    }
}

fn rules(texts: &[String]) -> Result<Vec<Rule>, String> {
    let refusal =
        |text| format!("{text:?} is not a domain; write one like example.com, *.example.com or localhost:8080");
    texts.iter().map(|text| Rule::parse(text).ok_or_else(|| refusal(text))).collect()
}

fn split(text: &str) -> Option<(String, Option<u16>)> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => (host, Some(port.parse().ok()?)),
        _ => (text, None),
    };
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Some((address.to_canonical().to_string(), port));
    }
    let host = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
    let is_label =
        |label: &str| !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    // A resolver reads a name that ends in a number, such as 127.1, as an address.
    let is_number = host.rsplit('.').next()?.starts_with(|c: char| c.is_ascii_digit());
    let is_number = is_number && host.bytes().all(|byte| byte.is_ascii_hexdigit() || b".x".contains(&byte));
    (host.len() <= 253 && host.split('.').all(is_label) && !is_number).then_some((host, port))
}

/// Inside the sandbox, nothing tells which of localhost's names a program used.
fn same_host(rule: &str, target: &str) -> bool {
    let is_localhost = |host: &str| ["localhost", "127.0.0.1", "::1"].contains(&host);
    rule == target || ((is_localhost(rule) || rule.ends_with(".localhost")) && is_localhost(target))
}

fn is_loopback(host: &str) -> bool {
    host.rsplit('.').next() == Some("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    fn judge(allow: &str, deny: &str, target: &str) -> Verdict {
        let list = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        Filter::new(&list(allow), &list(deny)).unwrap().judge(&Target::parse(target, 443).unwrap())
    }

    #[test]
    fn rules_match_whole_labels_and_ports() {
        let cases = [
            ("a.test", "", "A.Test.", Named),
            ("https://a.test/x", "", "a.test:80", Named),
            ("a.test", "", "www.a.test", Covered),
            ("a.test", "", "nota.test", Unlisted),
            ("a.test", "", "a.test.b.test", Unlisted),
            ("*.a.test", "", "a.test", Unlisted),
            ("a.test:8080", "", "a.test", Unlisted),
            ("a.test", "b.a.test", "c.b.a.test", Denied),
            ("", "a.test", "b.test", Covered),
            ("a.test", "*", "a.test", Named),
            ("", "*", "a.test", Denied),
            ("localhost:80", "", "[::1]:80", Named),
            ("localhost", "", "127.0.0.2", Unlisted),
            ("", "127.0.0.2", "[::ffff:127.0.0.2]:1", Denied),
        ];
        for (allow, deny, target, verdict) in cases {
            assert_eq!(judge(allow, deny, target), verdict, "{allow} / {deny} / {target}");
        }
    }

    #[test]
    fn what_is_not_a_host_is_refused() {
        for text in ["", "a b", "a.test:x", "a.test:99999", "a..test", "127.1", "0x7f000001", "a.test/x", "a@b.test"] {
            assert!(Rule::parse(text).is_none(), "{text}");
        }
    }
}
