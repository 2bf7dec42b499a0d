//! Where a new loop's agent and checks start, when the user has not said.

use crate::{Error, Result, model::Settings};
use std::path::{Path, PathBuf};

/// The value of `--dir` from the repository's `root`, for a loop that is started in the folder `here`. It is `None` when
/// there is nothing to choose.
pub fn start_folder(
    root: &Path,
    here: &Path,
    plan: &Path,
    settings: &Settings,
    is_new: bool,
) -> Result<Option<PathBuf>> {
    let from_root = |folder: &Path| {
        let inside = folder.canonicalize().ok().filter(|folder| folder.is_dir())?.strip_prefix(root).ok()?.to_owned();
        Some(if inside == Path::new("") { PathBuf::from(".") } else { inside })
    };
    if let Some(given) = &settings.dir {
        let cause = format!("--dir {} is not a folder of this project", given.display());
        let refusal = || Error::new(cause, format!("Name one inside {}.", root.display()));
        return from_root(&root.join(given)).map(Some).ok_or_else(refusal);
    }
    let Some(dir) = from_root(here).filter(|dir| is_new && dir != Path::new(".")) else { return Ok(None) };
    // What is typed on a command line is meant from where it is typed.
    if settings.work.is_some() {
        return Ok(Some(dir));
    }
    Ok(Some(if is_a_package(root, &root.join(&dir), plan, settings) { dir } else { PathBuf::from(".") }))
}

fn is_a_package(root: &Path, folder: &Path, plan: &Path, settings: &Settings) -> bool {
    let is_manifest = |name: &Path| ralph_runners::is_manifest(name) || name == Path::new("Makefile");
    let has_manifest = folder.read_dir().into_iter().flatten().flatten().any(|it| is_manifest(it.file_name().as_ref()));
    let holds_plan = plan.canonicalize().is_ok_and(|plan| plan.starts_with(folder));
    let Some(plan) = settings.plan_hints().read(plan).ok().filter(|_| has_manifest && holds_plan) else { return false };

    let of_tasks = plan.tasks.iter().flat_map(|task| &task.checks).chain(&plan.checks);
    let of_settings =
        [&settings.checks, &settings.final_checks, &settings.evidence.hidden_checks].into_iter().flatten();
    let commands = of_tasks.chain(of_settings).chain(&settings.setup).chain(&settings.browser.serve);
    !commands.into_iter().any(|command| needs_the_root(command, root, folder))
}

/// Whether a command names a path that is found only from the root. The file itself may be for a task to make.
fn needs_the_root(command: &str, root: &Path, folder: &Path) -> bool {
    let is_found = |start: &Path, path: &Path| start.join(path).symlink_metadata().is_ok();
    command.split([';', '&', '|', '\n', '(', ')']).any(|simple| {
        let words = shlex::split(simple).unwrap_or_default();
        // The `test` of `npm test` and the `build` of `make build` are no paths, whatever folders the root has.
        let takes_paths = words.first().is_some_and(|program| ["cd", "pytest", "sh", "bash"].contains(&&**program));
        let is_path = |word: &&str| takes_paths || word.contains(['/', '.']);
        let paths = words.iter().filter_map(|word| word.rsplit('=').next()?.split("::").next()).filter(is_path);
        let moved_to =
            words.windows(2).filter(|pair| ["-C", "--prefix", "--cwd"].contains(&&*pair[0])).map(|it| &*it[1]);
        paths.chain(moved_to).map(Path::new).filter(|path| path.is_relative() && !path.starts_with("..")).any(|path| {
            path.ancestors()
                .find(|part| is_found(root, part) || is_found(folder, part))
                .is_some_and(|it| !is_found(folder, it))
        })
    })
}
