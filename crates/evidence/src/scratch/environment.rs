//! Keeps a run in the copy from reaching the checkout through its variables or its command.

use crate::{Work, pattern};
use regex::{Captures, Regex};
use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::LazyLock,
};

pub(super) fn of(work: &Work, copy: &Path, tree: &BTreeSet<PathBuf>) -> Vec<(OsString, OsString)> {
    let mut env: Vec<(OsString, OsString)> = Vec::new();
    let mut python_path: Vec<PathBuf> = import_roots(work, tree).iter().map(|root| copy.join(root)).collect();
    for (name, value) in work.env {
        let Some(value) = value.to_str() else { continue };
        let moved = relocate(value, work.root, copy);
        if name == "PYTHONPATH" {
            python_path.splice(..0, std::env::split_paths(&moved));
        } else if moved != value {
            env.push((name.clone(), moved.into()));
        }
    }
    if let Ok(joined) = std::env::join_paths(&python_path)
        && !python_path.is_empty()
    {
        env.push(("PYTHONPATH".into(), joined));
    }
    let target = cargo_target(copy, tree);
    let fixed = [
        ("CARGO_TARGET_DIR", target.clone().into()),
        ("CARGO_BUILD_BUILD_DIR", target.into()),
        // The virtual environment is the checkout's, and uv would install the copy there.
        ("UV_NO_SYNC", "1".into()),
        // Bytecode must lie beside its source, where it is removed when the source changes.
        ("PYTHONPYCACHEPREFIX", OsString::new()),
    ];
    env.retain(|(name, _)| fixed.iter().all(|(fixed, _)| name != fixed));
    env.extend(fixed.map(|(name, value)| (name.into(), value)));
    env
}

pub(super) fn command(command: &str, checkout: &Path, copy: &Path, tree: &BTreeSet<PathBuf>) -> String {
    static TARGET: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(\bCARGO_TARGET_DIR=|--target-dir[ =])("[^"]*"|'[^']*'|[^\s;&|'"]+)"#));
    let target = cargo_target(copy, tree);
    let target = shlex::try_quote(&target.to_string_lossy()).unwrap_or_default().into_owned();
    let command = relocate(command, checkout, copy);
    TARGET.replace_all(&command, |found: &Captures| format!("{}{target}", &found[1])).into_owned()
}

/// Replaces the checkout's path where it is a whole path or the start of one.
fn relocate(text: &str, checkout: &Path, copy: &Path) -> String {
    let (checkout, copy) = (checkout.to_string_lossy(), copy.to_string_lossy());
    let continues_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let (mut moved, mut done) = (String::new(), 0);
    for (at, found) in text.match_indices(&*checkout) {
        let end = at + found.len();
        if !text[..at].ends_with(continues_name) && !text[end..].starts_with(continues_name) {
            moved.extend([&text[done..at], &copy]);
            done = end;
        }
    }
    moved + &text[done..]
}

/// Where cargo would build if nothing told it otherwise.
fn cargo_target(copy: &Path, tree: &BTreeSet<PathBuf>) -> PathBuf {
    let outermost = tree.iter().filter(|path| path.ends_with("Cargo.toml")).min_by_key(|path| path.iter().count());
    copy.join(outermost.map_or("target".into(), |manifest| manifest.with_file_name("target")))
}

/// The folders from which the changed Python files are imported. On `PYTHONPATH`, they beat an editable install.
fn import_roots<'a>(work: &Work<'a>, tree: &BTreeSet<PathBuf>) -> BTreeSet<&'a Path> {
    let holds = |folder: &Path, name: &str| tree.contains(&folder.join(name));
    let is_project =
        |folder: &&Path| ["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|name| holds(folder, name));
    let mut roots = BTreeSet::new();
    for path in work.files.iter().map(|file| &file.path) {
        let folders = || path.ancestors().skip(1);
        let is_test = matches!(ralph_syntax::role(path), ralph_syntax::Role::Test | ralph_syntax::Role::Support);
        let Some(project) = folders().find(is_project).filter(|_| !is_test) else { continue };
        let outermost_package = folders().filter(|folder| holds(folder, "__init__.py")).last();
        if path.starts_with(project.join("src")) && !holds(project, "src/__init__.py") {
            roots.extend(folders().find(|folder| *folder == project.join("src")));
        } else if let Some(package) = outermost_package {
            roots.extend(package.parent());
        } else if path.extension().is_some_and(|extension| extension == "py") {
            roots.insert(project);
        }
    }
    roots
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_moved_to_the_copy() {
        for (from, to) in [
            ("cd /a/p && /a/p/.venv/bin/pytest", "cd /c/p && /c/p/.venv/bin/pytest"),
            ("cat /a/p2 /x/a/p /a/p.log", "cat /a/p2 /x/a/p /a/p.log"),
            ("CARGO_TARGET_DIR=/shared cargo test", "CARGO_TARGET_DIR=/c/p/target cargo test"),
            ("cargo test --target-dir \"$HOME/a b\"; ls", "cargo test --target-dir /c/p/target; ls"),
        ] {
            assert_eq!(command(from, Path::new("/a/p"), Path::new("/c/p"), &BTreeSet::new()), to);
        }
    }
}
