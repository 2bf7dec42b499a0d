//! Where a notice goes, as `--notify` spells it.

use clap::{Arg, Command, builder::TypedValueParser, error::ErrorKind};
use reqwest::Url;
use std::ffi::OsStr;

const PREFIXES: [(&str, Format); 3] = [("json:", Format::Json), ("slack:", Format::Slack), ("ntfy:", Format::Ntfy)];

pub enum Target {
    Desktop,
    Webhook(Format, Url),
    Command(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Slack,
    Ntfy,
}

impl Target {
    /// No error repeats `text`, since a mistyped address is as secret as a good one.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.trim();
        if text == "desktop" {
            return Ok(Self::Desktop);
        }
        if let Some(command) = text.strip_prefix("cmd:") {
            return Self::command(command);
        }
        let prefixed = PREFIXES.iter().find_map(|(prefix, format)| Some((Some(*format), text.strip_prefix(prefix)?)));
        let (format, address) = prefixed.unwrap_or((None, text));
        if format.is_none() && first_word(text).split_once("://").is_none_or(|(scheme, _)| scheme.contains('=')) {
            return Self::command(text);
        }
        let url = Url::parse(address)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()) && !address.contains(char::is_whitespace))
            .ok_or("that is no web address. Write https://HOST/PATH, after json:, slack: or ntfy: if need be")?;
        let by_host = match url.host_str() {
            Some("hooks.slack.com" | "hooks.slack-gov.com") => Format::Slack,
            Some("ntfy.sh") => Format::Ntfy,
            _ => Format::Json,
        };
        match format.unwrap_or(by_host) {
            Format::Ntfy if url.path() == "/" => Err("the ntfy address has no topic. Write https://HOST/TOPIC"),
            format => Ok(Self::Webhook(format, url)),
        }
    }

    fn command(command: &str) -> Result<Self, &'static str> {
        match first_word(command) {
            "" => Err("it is empty. Give desktop, a webhook's address or a command"),
            program if program.contains('/') && !program.starts_with(['/', '~', '$']) && !program.contains('=') => {
                Err("a command runs outside the sandbox, so it cannot be a relative path, which the agent could edit. \
                     Give the full path of a script outside the project, or start an address with https://")
            }
            _ => Ok(Self::Command(command.to_owned())),
        }
    }

    /// The kind of target, which is all that may be printed of it. Even a command can hold a secret address.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Desktop => "desktop",
            Self::Webhook(Format::Json, _) => "webhook",
            Self::Webhook(Format::Slack, _) => "Slack",
            Self::Webhook(Format::Ntfy, _) => "ntfy",
            Self::Command(_) => "command",
        }
    }
}

fn first_word(text: &str) -> &str {
    text.split_whitespace().next().unwrap_or_default().trim_start_matches(['"', '\''])
}

/// Checks the flag's value. Clap would print a value that a plain function refused.
#[derive(Clone)]
pub struct Parser;

impl TypedValueParser for Parser {
    type Value = String;

    fn parse_ref(&self, _: &Command, _: Option<&Arg>, value: &OsStr) -> Result<String, clap::Error> {
        let checked =
            value.to_str().ok_or("it is not UTF-8. Retype it").and_then(|text| Target::parse(text).and(Ok(text)));
        checked
            .map(str::to_owned)
            .map_err(|why| clap::Error::raw(ErrorKind::ValueValidation, format!("--notify: {why}.\n")))
    }
}
