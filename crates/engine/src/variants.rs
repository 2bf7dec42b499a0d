//! `--variants`: the whole plan built several times, each as a loop of its own on a branch of its own.

use crate::{
    Error, Result,
    calls::Host,
    driver::Launch,
    git::Repo,
    journal::Store,
    loops,
    model::{Completion, Ending, Entry, Event, Grade, Outcome, State},
    source::{Project, relative},
    text,
};
use fs_err as fs;
use serde::Serialize;
use std::{
    sync::{Arc, OnceLock, mpsc},
    thread,
    time::{Duration, Instant},
};

/// How one variant stands.
#[derive(Debug, Serialize)]
pub struct Standing {
    pub name: String,
    pub branch: String,
    pub status: loops::Status,
    pub tasks_done: usize,
    pub tasks_total: usize,
    /// The lowest grade of its tasks that have landed.
    pub grade: Option<Grade>,
    pub cost_usd: Option<f64>,
    pub files: usize,
    pub added: u64,
    pub removed: u64,
}

/// One launch for each variant. They share the budget evenly, and take turns among the agents.
pub fn split(launch: &Launch, count: u32) -> Result<Vec<Launch>> {
    let (repo, settings) = (&launch.repo, &launch.settings);
    if settings.completion != Completion::Commit || settings.task_source().is_some() || repo.stand_in {
        return Err(Error::new(
            "--variants builds a plan file as commits on branches, for you to choose from",
            "Run it on a plan in a git repository, without --completion.",
        ));
    }
    let plan = settings.plan_hints().read(&launch.plan)?;
    let stem = launch
        .name
        .clone()
        .unwrap_or_else(|| text::slug(&launch.plan.file_stem().unwrap_or_default().to_string_lossy()));
    let variant = |number: u32| {
        let (name, mut settings, mut path) = (format!("{stem}-{number}"), settings.clone(), launch.plan.clone());
        settings.agent = launch.settings.worker_for(number).clone();
        settings.branch = settings.branch.or(plan.branch.clone()).map(|branch| format!("{branch}-{number}"));
        (settings.variant, settings.worktree, settings.more_agents) = (Some(number), true, Vec::new());
        settings.limits.cost = settings.limits.cost.map(|cost| cost / f64::from(count));
        settings.limits.tokens = settings.limits.tokens.map(|tokens| tokens.div_ceil(count.into()));
        // A plan that no branch holds would be ticked by all of them.
        if !repo.tracks(&relative(&path, &repo.root))? {
            settings.prompt = Project::find(&repo.root, &path, &settings)?.prompt_file.map(|file| repo.root.join(file));
            let folder = Store::of(repo).dir().join("variants").join(text::slug(&name));
            path = folder.join(launch.plan.file_name().unwrap_or_default());
            fs::create_dir_all(folder)?;
            if !path.exists() || loops::find(repo, &path, Some(&name))?.is_none() {
                fs::write(&path, plan.text())?;
            }
        }
        let existing = loops::find(repo, &path, Some(&name))?.map(|known| known.of);
        let (repo, flags, detached) = (repo.clone(), launch.flags.clone(), launch.detached);
        Ok(Launch { repo, plan: path, existing, name: Some(name), settings, flags, detached })
    };
    (1..=count).map(variant).collect()
}

/// Runs the variants side by side, and returns how each ended and how long it took.
///
/// None begins its work until all have started, so nothing is spent if one of them cannot start.
pub fn build(variants: Vec<(Launch, Host)>) -> Result<Vec<(Ending, Duration)>, Ending> {
    let all_started = Arc::new(OnceLock::new());
    thread::scope(|scope| {
        let mut builds = Vec::new();
        for (launch, mut host) in variants {
            let (started, has_started) = mpsc::channel();
            let (view, control, all_started) = (host.view, host.control.clone(), all_started.clone());
            host.view = Arc::new(move |entry: &Entry, state: &State| {
                view(entry, state);
                if matches!(entry.event, Event::LoopStarted(_)) {
                    started.send(()).ok();
                    all_started.wait();
                }
            });
            let began = Instant::now();
            builds.push(scope.spawn(move || crate::driver::run(launch, &host).map(|ending| (ending, began.elapsed()))));
            // They start one at a time, because git cannot make two worktrees at once.
            if has_started.recv().is_err() {
                control.interrupt(Outcome::Interrupted);
                break;
            }
        }
        all_started.get_or_init(|| ());
        builds.into_iter().map(|build| build.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// The ending of the whole. It is resumable if any variant is, and otherwise one completed variant is enough.
pub fn overall(results: &[(Ending, Duration)], standings: &[Standing]) -> Ending {
    let endings = results.iter().map(|(ending, _)| ending);
    let is_proven = standings.iter().all(|standing| standing.grade.is_none_or(Grade::is_proof));
    let done = if is_proven { "proven done" } else { "done" };
    let completed = endings.clone().filter(|ending| ending.outcome == Outcome::Completed).count();
    let variants = text::count(results.len(), "variant");
    match endings.max_by_key(|ending| ending.outcome.exit_code()) {
        Some(worst) if completed == 0 || worst.outcome.exit_code() > 1 => worst.clone(),
        _ => Ending::new(Outcome::Completed, format!("{completed} of {variants} {done}")),
    }
}

/// How the variant called `name` stands. The size of its change leaves out the plan and the log.
pub fn standing(repo: &Repo, name: &str) -> Result<Standing> {
    let known = loops::pick(&Store::of(repo), Some(name), |_| true)?;
    let (state, plan) = (&known.state, known.of.plan.clone().unwrap_or_default());
    let branch = state.start.branch.clone().unwrap_or_default();
    let own = Project::find(&repo.root, &plan, state.settings())?.own;
    let first = state.opinions.first_tree.as_deref().unwrap_or("HEAD");
    let listing = repo.git.bytes(&["diff-tree", "-r", "-z", "--numstat", first, &crate::git::head_ref(&branch)])?;
    let (mut files, mut added, mut removed) = (0, 0, 0);
    for entry in crate::git::fields(&listing).map(crate::git::line) {
        if let [plus, minus, path] = entry.splitn(3, '\t').collect::<Vec<_>>()[..]
            && !own.is_aside(path.as_ref())
        {
            // A binary file has no lines.
            (files, added, removed) =
                (files + 1, added + plus.parse().unwrap_or(0), removed + minus.parse().unwrap_or(0));
        }
    }
    let ((tasks_done, tasks_total), cost_usd) = (state.progress(), state.spent.cost());
    Ok(Standing {
        name: name.to_owned(),
        branch,
        status: known.status,
        tasks_done,
        tasks_total,
        grade: state.board.grades().min(),
        cost_usd,
        files,
        added,
        removed,
    })
}
