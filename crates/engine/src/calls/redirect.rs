//! Keeping what runs in a worktree from reaching the code in the user's checkout, where the work is not.

use crate::{Error, Result, text::pattern};
use ralph_exec::{Env, Place};
use regex::Regex;
use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

/// The hook in Python reads these, to turn an editable install around.
const FROM: &str = "RALPH_MOVED_FROM";
const TO: &str = "RALPH_MOVED_TO";

/// Notes that `place` stands in for `checkout`, unless it is the checkout.
pub(crate) fn mark(place: &mut Place, checkout: &Path) {
    [FROM, TO].into_iter().for_each(|name| place.env.remove(name));
    if place.dir != checkout {
        place.env.set(FROM, checkout);
    }
}

/// Points the variables of a marked place at its own files, and says whether it is one.
pub(super) fn variables(place: &mut Place) -> bool {
    super::build_cache::redirect(place);
    let Some(checkout) = place.env.get(FROM).map(str::to_owned) else { return false };
    let is_fixed =
        |name: &str| name == "HOME" || ["RALPH_", "GIT_", "XDG_"].iter().any(|start| name.starts_with(start));
    for (name, value) in place.env.clone().iter().filter(|(name, _)| !is_fixed(&name.to_string_lossy())) {
        if let Some(value) = value.to_str().filter(|value| value.contains(&checkout)) {
            place.env.set(name, moved(value, &checkout, &place.dir));
        }
    }
    place.env.set(TO, &place.dir);
    true
}

/// The same for a command. In a worktree `.git` is a file, so the path of a hook is asked of git.
pub(super) fn command(command: &str, place: &Place) -> String {
    static HOOKS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[\s;&|(])(?:\./)?\.git/hooks/"));
    let Some(checkout) = place.env.get(FROM) else { return command.to_owned() };
    let command = HOOKS.replace_all(command, r#"$1"$$(git rev-parse --git-common-dir)"/hooks/"#);
    moved(&command, checkout, &place.dir)
}

/// A path that only the checkout has, such as one in `.venv`, stays as it is.
fn moved(text: &str, checkout: &str, worktree: &Path) -> String {
    let continues_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let (mut changed, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(checkout) {
        let end = at + checkout.len();
        let inside = text[end..].split(|c: char| c.is_whitespace() || "\"'`:;,|&<>()".contains(c)).next();
        let is_whole = !text[..at].ends_with(continues_name) && !text[end..].starts_with(continues_name);
        if is_whole && worktree.join(inside.unwrap_or_default().trim_start_matches('/')).exists() {
            changed.extend([&text[done..at], &worktree.to_string_lossy()]);
            done = end;
        }
    }
    changed + &text[done..]
}

/// Fails if the `node_modules` of one of the worktree's `packages` leads a workspace package to the checkout's code.
pub(crate) fn check_links(worktree: &Path, packages: &[PathBuf], checkout: &Path, env: &Env) -> Result<()> {
    let shared = env.get("NODE_PATH").filter(|_| !packages.is_empty()).into_iter().flat_map(std::env::split_paths);
    for folder in packages.iter().map(|package| worktree.join(package).join("node_modules")).chain(shared) {
        let walk = walkdir::WalkDir::new(&folder).min_depth(1).max_depth(2).into_iter();
        let is_scope = |entry: &walkdir::DirEntry| entry.file_name().to_string_lossy().starts_with('@');
        let packages = walk.filter_entry(|entry| entry.path_is_symlink() || is_scope(entry)).flatten();
        for link in packages.filter(walkdir::DirEntry::path_is_symlink).map(walkdir::DirEntry::into_path) {
            let real = link.canonicalize().unwrap_or_default();
            let Ok(code) = real.strip_prefix(checkout) else { continue };
            if !real.starts_with(worktree)
                && worktree.join(code).exists()
                && !code.iter().any(|it| it == "node_modules")
            {
                let link = link.strip_prefix(worktree).unwrap_or(&link).display();
                return Err(Error::new(
                    format!(
                        "{link} leads to {} in your checkout, so checks would not run the worktree's code",
                        code.display()
                    ),
                    "Give each worktree its own packages: leave --setup out, or have it install them, as `npm ci` does.",
                ));
            }
        }
    }
    Ok(())
}
