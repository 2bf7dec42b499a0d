//! Pull requests and merging, with the real `gh` against a fake forge.

mod base;
mod ci;
mod comments;
mod crashes;
mod pulls;

use crate::{
    forge::Forge,
    support::{HONEST, PASS, Project, Ran},
};

const BRANCH: &str = "ralph/prd";
const PR: [&str; 2] = ["--completion", "pr"];

fn setting(tasks: usize) -> (Project, Forge) {
    let project = Project::with_tasks(tasks);
    let forge = Forge::start(&project);
    (project, forge)
}

/// The flags for a run that merges.
fn merging<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    let condition: &[&str] =
        if flags.contains(&"--merge-condition") { &[] } else { &["--merge-condition", "ci-passed"] };
    [&PR, condition, &["--ci-poll", "50ms"], flags].concat()
}

fn run_honestly(project: &Project, forge: &Forge, flags: &[&str]) -> Ran {
    forge.run(project, &project.agent(HONEST, PASS), flags)
}

fn resume(project: &Project, forge: &Forge) -> Ran {
    forge.connect(&mut project.ralph_command(&["resume"])).output().unwrap().into()
}

/// Has `happen` happen just after the first request with this method and end of path.
fn once_after(forge: &Forge, method: &'static str, path: &'static str, happen: impl FnOnce() + Send + 'static) {
    let mut happen = Some(happen);
    forge.after(move |request| {
        if let Some(happen) = happen.take_if(|_| request.method == method && request.path.ends_with(path)) {
            happen();
        }
    });
}

fn move_base(forge: &Forge, script: &'static str) {
    let bare = forge.bare.clone();
    let mut push = Some(move || drop(bare.push("main", script)));
    forge.after(move |request| push.take_if(|_| request.param("head_sha").is_some()).map_or((), |push| push()));
}

fn merges(forge: &Forge) -> usize {
    forge.count("PUT", "pulls/1/merge")
}
