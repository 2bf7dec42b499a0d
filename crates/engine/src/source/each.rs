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
use std::{collections::HashSet, path::Path};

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
            "Quote the glob, and use ** for folders at any depth.",
        ));
    }
    checked(items)
}

/// The lines that `command` prints in `dir`.
pub fn printed(command: &str, dir: &Path, host: &Host) -> Result<Vec<String>, Ending> {
    let told = ralph_syntax::shell::with_failures_told(command);
    let printed = Program::new(dir, host).run("--each-from", told.as_deref().unwrap_or(command), &[])?;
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

/// `command` with the item as one word for each `{}`, whatever quotes that stands in. No program takes it for an option.
pub(super) fn in_command(command: &str, item: &str) -> String {
    let word = text::quoted(format!("{}{item}", if item.starts_with('-') { "./" } else { "" }).as_ref());
    let (mut filled, mut quote, mut is_escaped) = (String::new(), None, false);
    for (place, part) in command.split("{}").enumerate() {
        if place > 0 {
            let quote = quote.map(String::from).unwrap_or_default();
            filled.push_str(&format!("{quote}{word}{quote}"));
        }
        for letter in part.chars() {
            match (letter, quote) {
                _ if std::mem::take(&mut is_escaped) => {}
                ('\\', None | Some('"')) => is_escaped = true,
                ('"' | '\'', None) => quote = Some(letter),
                _ => _ = quote.take_if(|open| *open == letter),
            }
        }
        filled.push_str(part);
    }
    filled
}
