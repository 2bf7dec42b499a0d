//! The project's scripts that the user's own commands run, which are protected as if `--protect` named them.

use super::machinery::{self, Kind, Project};
use crate::{model::Settings, text};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

pub(crate) fn protect(root: &Path, settings: &mut Settings) {
    let (top, dir, mut files) = (Path::new(""), settings.dir(), BTreeSet::new());
    // What a measuring script calls in turn is most often the very program that is to be improved.
    files.extend(
        settings.metric().iter().flat_map(|metric| run_by(&metric.command, dir, root).0).map(|(script, _)| script),
    );

    // These run outside the sandbox, so all that they lead to is protected.
    let source = settings.source.as_deref().and_then(|source| source.strip_prefix("cmd:"));
    let from_root = [source, settings.tracker.on_done.as_deref(), settings.tracker.on_blocked.as_deref()];
    let lister = settings
        .work
        .as_ref()
        .filter(|work| work.runs_each)
        .and_then(|work| Some((work.each.clone()?, dir.to_owned())));
    let mut waiting: Vec<_> =
        from_root.into_iter().flatten().map(|it| (it.to_owned(), top.to_owned())).chain(lister).collect();
    let mut followed = BTreeSet::new();
    while let Some((command, dir)) = waiting.pop() {
        let (scripts, manifests) = run_by(&command, &dir, root);
        files.extend(manifests);
        for (script, dir) in scripts.into_iter().filter(|(script, _)| followed.insert(script.clone())) {
            let text = std::fs::read_to_string(root.join(&script)).unwrap_or_default();
            let is_shell = script.extension().is_some_and(|it| it == "sh")
                || text.lines().next().is_some_and(|it| it.ends_with("sh"));
            let up = "../".repeat(dir.iter().count());
            let own_folder = format!("./{up}{}", script.parent().unwrap_or(top).display());
            waiting.extend(is_shell.then(|| (text.replace(r#"$(dirname "$0")"#, &own_folder), dir)));
            files.insert(script);
        }
    }
    settings.protect.extend(files.iter().map(|file| text::as_glob(&file.to_string_lossy())));
}

/// The scripts that `command` runs from `dir`, itself or through the recipes that it calls, each with the folder that
/// it runs in. Then those recipes' files.
fn run_by(command: &str, dir: &Path, root: &Path) -> (Vec<(PathBuf, PathBuf)>, Vec<PathBuf>) {
    let is_file = |file: &Path| root.join(file).is_file();
    let read = |file: &Path| std::fs::read_to_string(root.join(file)).unwrap_or_default();
    let mut recipes = machinery::of(command, dir, &Project { root, existed: &is_file, old_text: &read, packages: &[] });
    recipes.retain(|part| matches!(part.kind, Kind::Script(_) | Kind::Recipe(_)) && is_file(&part.file));
    let called = recipes.iter().map(|part| (part.commands(&read(&part.file)), part.file.parent().unwrap_or(dir)));
    let mut scripts = Vec::new();
    for (command, start) in called.chain([(command.to_owned(), dir)]) {
        for (dir, simple) in machinery::simple_commands(&command, start, root) {
            let named = ralph_syntax::shell::scripts(&simple).into_iter();
            let named = named.filter_map(|script| machinery::within(root, &dir, &script)).filter(|it| is_file(it));
            scripts.extend(named.map(|script| (script, dir.clone())));
        }
    }
    (scripts, recipes.into_iter().map(|part| part.file).collect())
}
