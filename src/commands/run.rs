//! `run`, `start`, `resume` and `sync`: four ways into the same loop.

use super::{Exit, dry_run::dry_run, tasks::named_source};
use crate::{
    catch_up,
    config::{Config, Flags},
    detach::detach,
    host::Here,
    options::RunOptions,
    output::{self, Tone},
    view,
};
use ralph_engine::{
    Board, Ending, Entry, Error, Event, Host, Limit, Loop, Outcome, Repo, Result, Settings, Store, Tally,
    loops::{self, Known, Status},
    run::{self, Launch},
    text,
    work::Work,
};
use std::path::{Path, PathBuf};

const TASK_FILE: &str = include_str!("../templates/tasks.md");
const PLAN_KINDS: [&str; 4] = ["md", "json", "yaml", "yml"];

pub(super) enum Target<'a> {
    Work(Box<Work>),
    Plan(Option<&'a Path>),
    Loop(Box<Known>),
    /// Only the merge of the loop's base, and its repairs.
    Sync(Box<Known>),
}

/// A dry run writes nothing, not even to the journal.
pub(super) fn catch_up(here: &Here, flags: &Flags) {
    if !flags.has("dry-run") {
        catch_up::before_run(here);
    }
}

pub fn run(here: &Here, plan: Option<&Path>, flags: Flags) -> Exit {
    let json = flags.has("json");
    catch_up(here, &flags);
    reported(json, || launch(here, Target::Plan(plan), flags))
}

pub fn start(here: &Here, target: Option<&str>, flags: Flags) -> Exit {
    catch_up(here, &flags);
    let repo = Repo::or_stand_in(&here.dir, &here.env)?;
    let store = Store::of(&repo);
    let known = loops::list(&store)?.into_iter().find(|known| !known.of.archived && Some(&*known.of.name) == target);
    let plan = target.filter(|_| known.is_none()).map(|target| find_named_plan(here, &repo, target)).transpose()?;
    if let (Some(name), Some(None)) = (target, &plan) {
        return Ok(write_task_file(here, &repo, name).map(|()| 0)?);
    }
    if !here.daemon {
        return detach(here, &store);
    }
    let plan = plan.flatten();
    let target = known.map_or(Target::Plan(plan.as_deref()), |known| Target::Loop(Box::new(known)));
    reported(flags.has("json"), || launch(here, target, flags))
}

pub fn resume(here: &Here, name: Option<&str>, flags: Flags) -> Exit {
    catch_up(here, &flags);
    let store = here.store()?;
    let unfinished = |known: &Known| match known.status {
        Status::Running | Status::Completed => false,
        // A goal that was not achieved is over, unless it is named and given more rounds.
        status => status != Status::Blocked || !known.state.is_goal(),
    };
    let name = name.or(flags.value("name"));
    if let Some(hosted) = here.hosted_loops()?.pick(name, unfinished)? {
        return super::hosted::resume(here, hosted, flags);
    }
    let known = loops::pick(&store, name, unfinished)?;
    if known.of.archived {
        return Err(Error::new(
            format!("the loop {} is archived", known.of.name),
            "Run its plan again to start a new loop.",
        )
        .into());
    }
    if known.state.is_goal() {
        return reported(flags.has("json"), || super::goal::resume(here, &known, flags));
    }
    flags.only_of::<RunOptions>("a plan")?;
    if known.state.start.detached && !here.daemon {
        return detach(here, &store);
    }
    reported(flags.has("json"), || launch(here, Target::Loop(Box::new(known)), flags))
}

pub fn sync(here: &Here, name: Option<&str>, flags: Flags) -> Exit {
    catch_up(here, &flags);
    reported(flags.has("json"), || {
        let (store, has_branch) =
            (here.store()?, |it: &Known| !it.state.is_goal() && it.state.settings().hosted.is_none());
        let known = loops::pick(&store, name.or(flags.value("name")), has_branch)?;
        let name = output::quoted(&known.of.name);
        if !has_branch(&known) || known.of.archived {
            let cause =
                format!("the loop {name} is a goal, hosted or archived, so it has no branch that Ralph merges into");
            return Err(Error::new(cause, "Use `git merge`.").into());
        }
        if flags.has("dry-run") {
            return Err(
                Error::new("a sync has no --dry-run", "`ralph status` says how far behind the branch is.").into()
            );
        }
        if known.status != Status::Running {
            let needs_a_run = ["base", "check", "worktree"].iter().any(|flag| flags.has(flag));
            if !needs_a_run && super::feedback::sync_beside_edits(here, &known, flags.has("json"))? {
                return Ok(0);
            }
            return launch(here, Target::Sync(Box::new(known)), flags);
        }
        if !flags.clone().without("name").without("json").is_empty() {
            let hint = format!("Leave the flags out, or `ralph stop {name}` first.");
            return Err(Error::new(format!("the loop {name} is running, and keeps its settings"), hint).into());
        }
        loops::ask_to_sync(&store, &known)?;
        let said = format!(
            "The loop {name} merges its base in after the attempts in flight. Follow it with `ralph watch {name}`."
        );
        if flags.has("json") {
            output::tell(Tone::Plain, &said)
        } else {
            output::say(Tone::Plain, &said)
        };
        Ok(0)
    })
}

/// With `--json` the last event is `loop.finished`, even for a loop that never started.
pub(super) fn reported(json: bool, launch: impl FnOnce() -> Exit) -> Exit {
    launch().inspect_err(|ending| {
        if json {
            print_finished(ending, None);
        }
    })
}

/// The exit code of a loop that ran. If the loop could not go on, the reason is also printed as an error.
pub(super) fn ended(ending: &Ending) -> Exit {
    if ending.outcome == Outcome::CannotRun {
        output::error(ending);
    }
    Ok(ending.outcome.exit_code())
}

pub(super) fn print_finished(ending: &Ending, cost_usd: Option<f64>) {
    let event = Event::LoopFinished {
        ending: ending.clone(),
        exit_code: ending.outcome.exit_code(),
        cost_usd,
        branch: None,
        tally: Tally::of(&Board::default()),
    };
    output::json(&Entry::new(event, jiff::Timestamp::now()));
}

pub(super) fn launch(here: &Here, target: Target, given: Flags) -> Exit {
    let dir = if let Target::Loop(known) | Target::Sync(known) = &target { &known.of.checkout } else { &here.dir };
    let repo = Repo::or_stand_in(dir, &here.env)?;
    here.catch_signals()?;
    if !given.has("dry-run") {
        run::recover(&repo, &here.env, &view::live(here, given.has("json")))?;
    }
    let config = Config::read(&repo.root, here)?;
    let name = given.value("name").or(config.flags.value("name")).map(str::to_owned);

    let source = match &target {
        Target::Loop(known) | Target::Sync(known) => known.state.settings().task_source(),
        Target::Plan(named) => named_source(*named, &given)?.map(str::to_owned),
        Target::Work(work) => Some(work.source()),
    };
    let work = match &target {
        Target::Work(work) => Some((**work).clone()),
        Target::Loop(known) | Target::Sync(known) => known.state.settings().work.clone(),
        Target::Plan(_) => None,
    };
    let (only_syncs, detached) = match &target {
        // A later `resume` still runs the loop as it was started.
        Target::Sync(known) => (true, known.state.start.detached),
        _ => (false, here.daemon),
    };
    let (plan, existing, stored) = match target {
        Target::Loop(known) | Target::Sync(known) => {
            (plan_of(&known.of)?, Some(known.of.clone()), Flags::stored(&known.state.start.flags))
        }
        Target::Work(_) | Target::Plan(_) => {
            let named = if let Target::Plan(named) = target { named } else { None };
            let (plan, known) = if let Some(source) = &source {
                run::find_source_loop(&repo, source, name.as_deref())?
            } else {
                let plan = here.plan(named, &repo.root)?;
                let known = match run::find_loop(&repo, &plan, name.as_deref())? {
                    None => catch_up::loop_from_remote(here, &repo, &plan, &given.clone().over(config.flags.clone()))?,
                    known => known,
                };
                (plan, known)
            };
            let stored = known.as_ref().map(without_spent_limits).unwrap_or_default();
            (plan, known.map(|known| known.of), stored)
        }
    };
    let flags = given.over(stored);
    let options: RunOptions = flags.clone().over(config.flags.clone()).parse()?;
    let (json, is_dry, variants) = (options.common.json, options.dry_run, options.variants);
    if let Some(of) = existing.as_ref().filter(|_| !is_dry) {
        super::hosted::hand_over(here, of)?;
    }
    let mut settings = Settings { only_syncs, work, ..options.settings() };
    settings.set_task_source(source.as_deref());
    settings.dir = run::start_folder(&repo.root, &here.dir, &plan, &settings, existing.is_none())?;
    // The loop keeps its folder, wherever it is resumed from.
    let flags = settings.dir.iter().fold(flags, |flags, dir| flags.with("dir", &dir.to_string_lossy()));
    let flags = serde_json::to_value(flags.without("json")).unwrap_or_default();
    let launch = Launch { repo, plan, existing, name, settings, flags, detached };
    if is_dry {
        return dry_run(here, &config, launch, json);
    }
    if variants > 1 && !only_syncs {
        return super::variants::run(here, &config, &launch, variants, json);
    }
    let store = Store::of(&launch.repo);
    let host = here.host(&config, super::status::preparing(view::live(here, json), store.clone()));
    let ending = if source.is_some() { run_source(launch, &host, json) } else { run::run(launch, &host) }?;
    super::status::prepare(&store);
    ended(&ending)
}

/// With no task to take there is no loop, and that is no error: a run on a timer mostly finds none.
fn run_source(launch: Launch, host: &Host, json: bool) -> Result<Ending, Ending> {
    let idle = Ending::new(Outcome::Completed, launch.settings.nothing_to_take());
    if let Some(ending) = run::run_source(launch, host)? {
        return Ok(ending);
    }
    if json {
        print_finished(&idle, None);
    } else {
        output::say(Tone::Plain, &idle.reason);
    }
    Ok(idle)
}

fn plan_of(of: &Loop) -> Result<PathBuf> {
    let none = || Error::new(format!("the loop {} has no plan", of.name), "Name a loop that `ralph run` started.");
    Ok(of.checkout.join(of.plan.as_ref().ok_or_else(none)?))
}

/// Running the plan again without the limit that ended the last run is how a user says to go on past it.
fn without_spent_limits(known: &Known) -> Flags {
    let reached = known.state.ending.as_ref().and_then(|ending| ending.limit);
    Flags::stored(&known.state.start.flags).without(reached.map_or("", Limit::flag))
}

/// The plan that `target` is the path or the name of.
fn find_named_plan(here: &Here, repo: &Repo, target: &str) -> Result<Option<PathBuf>> {
    if run::named_source(Path::new(target)).is_some() {
        return Ok(Some(target.into()));
    }
    let path = here.dir.join(target);
    let is_plan_file = PLAN_KINDS.iter().any(|kind| path.extension().is_some_and(|ext| ext == *kind));
    if path.is_file() || is_plan_file || target.contains('/') {
        return Ok(Some(path));
    }
    let folders = [here.dir.clone(), repo.root.clone(), repo.root.join(".ralph"), repo.root.join(".unipi/ralph")];
    let names = PLAN_KINDS.map(|kind| format!("{target}.{kind}"));
    let mut found: Vec<PathBuf> =
        folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))).collect();
    found.push(task_file(repo, target));
    found.extend(
        ralph_plan::find(&repo.root).into_iter().filter(|plan| plan.file_stem().is_some_and(|stem| stem == target)),
    );
    found.retain(|plan| plan.is_file());
    found.sort();
    found.dedup();
    if found.len() > 1 {
        let plans = text::some_of(found.iter().map(|plan| here.show(plan)));
        return Err(Error::new(
            format!("several plans are called {target}: {plans}"),
            "Give the path of the one you mean.",
        ));
    }
    Ok(found.pop())
}

fn task_file(repo: &Repo, name: &str) -> PathBuf {
    repo.root.join(".ralph").join(format!("{}.md", text::slug(name)))
}

fn write_task_file(here: &Here, repo: &Repo, name: &str) -> Result<()> {
    let path = task_file(repo, name);
    fs_err::create_dir_all(repo.root.join(".ralph"))?;
    fs_err::write(&path, TASK_FILE)?;
    loops::mark_made(&Store::of(repo), &path)?;
    let (file, name) = (here.show(&path), output::quoted(name));
    output::say(Tone::Plain, &format!("There is no loop or plan called {name}, so nothing was started."));
    output::say(Tone::Plain, &format!("Wrote the task file {file}. Fill it in, then run `ralph start {name}` again."));
    Ok(())
}
