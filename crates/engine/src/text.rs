//! Bounding, matching and fingerprinting text.

use regex::Regex;
use sha2::{Digest, Sha256};
use std::{fmt::Display, sync::LazyLock, time::Duration};

/// The start of `text`, in at most `limit` bytes.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))])
}

/// `text` on one line of at most `limit` bytes, with no control characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let words: Vec<&str> =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty()).collect();
    shorten(&words.join(" "), limit)
}

/// `text` without colours and control characters, but for tabs and newlines.
pub(crate) fn without_escapes(text: &str) -> String {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]"));
    match text.contains(|c: char| c.is_control() && c != '\n') {
        true => ESCAPES.replace_all(text, "").into_owned(),
        false => text.to_owned(),
    }
}

/// The first few items, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| one_line(&item.to_string(), 160)).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "1 task", "2 tasks".
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// "45s", "10m", "3m 20s", "8h 5m".
pub fn duration(time: Duration) -> String {
    let seconds = time.as_secs();
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, 0) => format!("{:.1}s", time.as_secs_f64()),
        (0, 0, s) => format!("{s}s"),
        (0, m, 0) => format!("{m}m"),
        (0, m, s) => format!("{m}m {s}s"),
        (h, 0, _) => format!("{h}h"),
        (h, m, _) => format!("{h}h {m}m"),
    }
}

/// `text` as a name that is safe in a path and in a git ref.
pub fn slug(text: &str) -> String {
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|w| !w.is_empty()).collect();
    let slug = words.join("-");
    if slug.is_empty() { "unnamed".to_owned() } else { slug[..slug.floor_char_boundary(80)].to_owned() }
}

/// `name`, else the first of `name-2`, `name-3` and so on that is not taken.
pub fn free_name(name: &str, taken: impl Fn(&str) -> bool) -> String {
    let mut candidate = name.to_owned();
    let mut number = 1;
    while taken(&candidate) {
        number += 1;
        candidate = format!("{name}-{number}");
    }
    candidate
}

/// A path as it is typed in a shell.
pub(crate) fn quoted(path: &std::path::Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}

/// A pattern that is part of the program, and so known to be valid.
#[allow(clippy::unwrap_used)]
pub(crate) fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

/// A short name for a sequence of values.
pub(crate) fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}

/// The glob, as in `.gitignore`, for one file from the repository's root.
pub(crate) fn as_glob(file: &str) -> String {
    let escape = |c: char| if "\\*?[]{} ".contains(c) { format!("\\{c}") } else { c.to_string() };
    format!("/{}", file.chars().map(escape).collect::<String>())
}

/// A name from the start of a sentence.
pub(crate) fn first_words(text: &str) -> String {
    let words = slug(&text.to_lowercase());
    let words: Vec<&str> = words[..words.floor_char_boundary(48)].split('-').take(5).collect();
    words.join("-").trim_end_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_never_splits_a_character() {
        let text = "añ日本語🦀".repeat(3);
        for limit in 3..text.len() {
            let short = shorten(&text, limit);
            assert!(short.len() <= limit);
            assert!(text.starts_with(short.trim_end_matches('…')));
        }
    }

    #[test]
    fn slugs_are_safe_in_refs() {
        assert_eq!(slug("@fix_plan"), "fix_plan");
        assert_eq!(slug("../my plan.lock"), "my-plan-lock");
        assert_eq!(slug("計画"), "計画");
        assert_eq!(slug("~~"), "unnamed");
    }
}
