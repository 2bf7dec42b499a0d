//! The items of `--each` and `--each-from`, and how one takes the place of `{}`.

use super::tracker::Program;
use crate::{
    Error, Result,
    calls::Host,
    git::{self, Repo},
    model::Ending,
    text,
};
use ignore::overrides::OverrideBuilder;
use regex::Regex;
use std::{collections::HashSet, mem::take, path::Path, sync::LazyLock};

const MOST_ITEMS: usize = 5000;
const LONGEST_ITEM: usize = 1000;

/// The files that `glob` matches from the folder `here`, other than those that git ignores. Their paths start at `dir`.
pub fn matching(glob: &str, repo: &Repo, here: &Path, dir: &Path) -> Result<Vec<String>> {
    let explain = |error: ignore::Error| Error::new(format!("--each: {error}"), "Write a glob such as 'src/**/*.js'.");
    let from_here = glob.strip_prefix(&*here.to_string_lossy()).unwrap_or(glob).trim_start_matches("./");
    let anchored = format!("/{}", from_here.trim_start_matches('/'));
    let globs = OverrideBuilder::new(here).add(&anchored).and_then(|globs| globs.build()).map_err(explain)?;
    let files: Vec<_> = match repo.stand_in {
        true => ignore::Walk::new(here).flatten().map(ignore::DirEntry::into_path).collect(),
        false => {
            let listed = repo.git.bytes(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
            git::fields(&listed).map(|file| repo.root.join(git::path(file))).collect()
        }
    };
    let files = files
        .iter()
        .filter(|file| file.starts_with(here) && globs.matched(file, false).is_whitelist() && file.is_file());
    let mut items =
        Vec::from_iter(files.map(|file| file.strip_prefix(dir).unwrap_or(file).to_string_lossy().into_owned()));
    items.sort();
    if items.is_empty() {
        return Err(Error::new(
            format!("--each {glob} matches no file"),
            "Quote the glob, and use ** for folders at any depth. It matches only below the folder that you are in.",
        ));
    }
    checked(items)
}

/// The lines that `command` prints in `dir`.
pub fn printed(command: &str, dir: &Path, host: &Host) -> Result<Vec<String>, Ending> {
    let told = ralph_syntax::shell::with_failures_told(command);
    // Git would otherwise write a name that is not ASCII as escapes.
    let plain_names = ("GIT_CONFIG_PARAMETERS", "'core.quotePath=false'");
    let printed = Program::new(dir, host).run("--each-from", told.as_deref().unwrap_or(command), &[plain_names])?;
    let lines = printed.trim_start_matches('\u{feff}').lines().map(|line| line.trim().trim_start_matches("./"));
    Ok(checked(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect())?)
}

fn checked(mut items: Vec<String>) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    if items.len() > MOST_ITEMS {
        let cause = format!("there would be {} tasks, and {MOST_ITEMS} is the most", items.len());
        return Err(Error::new(cause, "Take a part at a time."));
    }
    match items.iter().find(|item| item.len() > LONGEST_ITEM || item.contains(char::is_control)) {
        Some(item) => Err(Error::new(
            format!(
                "{:?} cannot be a task's id: it has a control character, or over {LONGEST_ITEM} bytes",
                text::shorten(item, 100)
            ),
            "Leave it out, or rename it.",
        )),
        None => Ok(items),
    }
}

pub(super) fn in_text(text: &str, item: &str) -> String {
    match text.split_once('\n') {
        _ if text.contains("{}") => text.replace("{}", item),
        Some((first, rest)) => format!("{first}: {item}\n{rest}"),
        None => format!("{text}: {item}"),
    }
}

/// Where a `{}` stands in a command.
#[derive(Default, Clone, Copy)]
struct Quoting {
    open: Option<char>,
    /// The quotes hold a program, as in `sh -c '...'`, so the item would be read a second time.
    holds_program: bool,
}

/// The parts of `command` between its `{}`s, each with the quoting at its end.
fn parts(command: &str) -> Vec<(&str, Quoting)> {
    static TAKES_PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(r"(?-u)\b(eval|(\w*sh|python[\d.]*)( +-\w+)* +-\w*c|(node|perl|ruby)( +-\w+)* +-\w*[ep]) +$")
    });
    let (mut parts, mut outer, mut now) = (Vec::new(), Vec::new(), Quoting::default());
    let (mut letters, mut start) = (command.char_indices(), 0);
    while let Some((at, letter)) = letters.next() {
        match (letter, now.open) {
            ('{', _) if command[at..].starts_with("{}") => {
                let holds_program = now.holds_program || outer.iter().any(|it: &Quoting| it.holds_program);
                parts.push((&command[start..at], Quoting { holds_program, ..now }));
                start = at + 2;
            }
            ('\\', None | Some('"')) => _ = letters.next(),
            // Quoting starts anew in a substitution.
            ('(', None | Some('"')) if now.open.is_none() || command[..at].ends_with('$') => outer.push(take(&mut now)),
            (')', None) => now = outer.pop().unwrap_or_default(),
            ('"' | '\'', None) => {
                now = Quoting { open: Some(letter), holds_program: TAKES_PROGRAM.is_match(&command[..at]) }
            }
            ('`', None | Some('"')) => now.holds_program = !now.holds_program,
            (_, Some(open)) if letter == open => now = Quoting::default(),
            _ => {}
        }
    }
    parts.push((&command[start..], now));
    parts
}

/// No program takes the item for an option.
fn as_word(item: &str) -> String {
    text::quoted(format!("{}{item}", if item.starts_with('-') { "./" } else { "" }).as_ref())
}

/// Fails if the item would not stay text in `command`.
pub(super) fn check_fits(command: &str, item: &str) -> Result<()> {
    let is_plain = item.chars().all(|letter| letter.is_alphanumeric() || "_-./@+,:".contains(letter));
    if is_plain || !parts(command).iter().rev().skip(1).any(|(_, quoting)| quoting.holds_program) {
        return Ok(());
    }
    Err(Error::new(
        format!(
            "in `{}`, {{}} is part of another program's text, where {item:?} would be read as code",
            text::one_line(command, 200)
        ),
        r#"Hand it over as an argument, as in: sh -c 'grep -q ok "$1"' sh {}"#,
    ))
}

/// `command` with the item as one word for each `{}`, whatever quotes that stands in.
pub(super) fn in_command(command: &str, item: &str) -> String {
    let (word, mut parts) = (as_word(item), parts(command));
    let last = parts.pop().map_or("", |(last, _)| last);
    let filled = parts.into_iter().map(|(part, quoting)| {
        let quote = quoting.open.map(String::from).unwrap_or_default();
        format!("{part}{quote}{word}{quote}")
    });
    filled.collect::<String>() + last
}
