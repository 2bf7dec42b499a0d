//! The only way to the terminal. Secrets are masked here, and no escape sequence in the text gets through.

use console::Style;
use ralph_engine::{Ending, text};
use ralph_exec::{Env, Secrets};
use serde::{Deserialize, Serialize};
use std::{
    io::{self, Write},
    sync::OnceLock,
};

/// In a daemon's log, this starts each line that was meant for stdout.
pub const STDOUT_MARK: &str = "\u{1}";
/// In a daemon's log, this starts an error.
pub const ERROR_MARK: &str = "\u{2}";

static SETTINGS: OnceLock<(Secrets, bool)> = OnceLock::new();

pub fn begin(env: &Env, daemon: bool) {
    SETTINGS.get_or_init(|| (Secrets::from_env(env), daemon));
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Tone {
    Plain,
    Faint,
    Strong,
    Good,
    Warning,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Faint => Style::new().dim(),
            Self::Strong => Style::new().bold(),
            Self::Good => Style::new().green(),
            Self::Warning => Style::new().yellow(),
            Self::Bad => Style::new().red(),
        }
    }
}

fn is_daemon() -> bool {
    SETTINGS.get().is_some_and(|(_, daemon)| *daemon)
}

fn mask(text: &str) -> String {
    SETTINGS.get().map_or_else(|| text.to_owned(), |(secrets, _)| secrets.mask(text))
}

/// `text` as it may be shown.
pub fn clean(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let shown = |&c: &char| c == '\n' || c == '\t' || !(c.is_control() || reorders(c));
    mask(&console::strip_ansi_codes(text).chars().filter(shown).collect::<String>())
}

/// On one line of at most `limit` bytes. It is masked before it is cut, or half of a secret would get through.
pub fn one_line(text: &str, limit: usize) -> String {
    text::one_line(&clean(&text.replace('\r', " ")), limit)
}

/// The first `limit` bytes of `text`, which is also masked before it is cut.
pub fn shorten(text: &str, limit: usize) -> String {
    text::shorten(&clean(text), limit)
}

/// Writes to stdout, and says whether anyone is still reading.
pub fn say(tone: Tone, text: &str) -> bool {
    clean(text).split('\n').all(|line| raw(&tone.style().apply_to(line).to_string()))
}

pub fn json(value: &impl Serialize) -> bool {
    let mut value = serde_json::to_value(value).unwrap_or_default();
    if let Some((secrets, _)) = SETTINGS.get() {
        secrets.mask_json(&mut value);
    }
    crate::notify::hide(&mut value);
    // JSON escapes the other control characters by itself.
    let escape = |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    let text = value.to_string();
    raw(&if text.contains(char::is_control) { text.chars().map(escape).collect() } else { text })
}

/// Writes a line to stdout as it is.
pub fn raw(line: &str) -> bool {
    let mark = if is_daemon() { STDOUT_MARK } else { "" };
    io::stdout().lock().write_all(format!("{mark}{line}\n").as_bytes()).is_ok()
}

/// Writes to stderr, and says whether anyone is still reading.
pub fn tell(tone: Tone, text: &str) -> bool {
    writeln!(io::stderr(), "{}", tone.style().for_stderr().apply_to(clean(text))).is_ok()
}

pub fn error(ending: &Ending) {
    if is_daemon() {
        write!(io::stderr(), "{ERROR_MARK}").ok();
    }
    tell(Tone::Bad, &format!("error: {}", ending.reason));
    if !ending.hint.is_empty() {
        tell(Tone::Plain, &format!("hint: {}", ending.hint));
    }
}

/// `word` as it is typed in a shell.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into)
}
