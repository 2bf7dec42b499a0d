//! `ralph tasks`: what was read from a plan, and what would run next.

use super::Exit;
use crate::{
    config::{Config, Flags},
    host::Here,
    options::TasksOptions,
    output::{self, Tone, one_line, shorten},
};
use ralph_engine::{
    Ending, Entry, Error, Event, Repo, Result, Settings, State, planning, run,
    text::{count, some_of},
};
use ralph_plan::{Hints, Plan, Status, Task};
use serde_json::{Value, json};
use std::{path::Path, sync::Arc};

/// How many ids the line with the order shows.
const MOST_IN_ORDER: usize = 200;

pub fn tasks(here: &Here, named: Option<&Path>, flags: Flags) -> Exit {
    // Reading a plan needs no repository, and no git.
    let root = here.root().unwrap_or_else(|_| here.dir.clone());
    let source = named_source(named, &flags)?;
    let options: TasksOptions = flags.over(Config::read(&root, here)?.flags).parse()?;
    let (plan, heading) = if let Some(source) = source {
        let checkout = here.repo().ok().flatten();
        let own = checkout.as_ref().map(|checkout| run::find_source_loop(checkout, source, None)).transpose()?;
        let (issues, read_as, done_key) = (options.issues.settings(), options.read_as, options.done_key);
        let mut settings = Settings { issues, read_as, done_key, ..Settings::default() };
        settings.set_task_source(Some(source));
        let own = own.as_ref().map(|(plan, _)| plan.as_path());
        let Some(plan) = from_source(here, checkout.as_ref(), own, &mut settings)? else {
            if options.json {
                output::json(&json!([]));
            }
            return Ok(0);
        };
        let heading =
            settings.issues.repo.map(|repo| format!("The issues of {repo}, by priority label and then by age"));
        (plan, heading.unwrap_or_else(|| source.to_owned()))
    } else {
        let path = here.show(&here.plan(named, &root)?);
        if options.add_boxes {
            fs_err::write(&path, ralph_plan::with_boxes(Path::new(&path))?)?;
        }
        let hints = Hints { read_as: options.read_as.as_deref(), done_key: options.done_key.as_deref() };
        let plan = hints.read(Path::new(&path))?;
        let heading = format!("{path}: {}", plan.read_as);
        (plan, heading)
    };
    for doubt in &plan.doubts {
        output::tell(Tone::Warning, &format!("warning: {doubt}"));
    }
    let is_unproven = super::hosted::unproven::in_plan(here, here.plan(named, &root).ok().as_deref());
    if options.json {
        let marked = |task| {
            let mut item = as_json(task);
            item["unproven"] = is_unproven(task).into();
            item
        };
        output::json(&plan.tasks.iter().map(marked).collect::<Vec<_>>());
        warn(&plan.tasks);
        return Ok(0);
    }

    output::say(Tone::Strong, &heading);
    let width = plan.tasks.iter().map(|task| task.id.chars().count()).max().unwrap_or(0).min(24);
    for task in &plan.tasks {
        let (tone, mark) = match task.status {
            Status::Open => (Tone::Plain, "[ ]"),
            Status::Done => (Tone::Faint, "[x]"),
            Status::Skipped => (Tone::Faint, "[-]"),
        };
        let (id, title) = (one_line(&task.id, 60), one_line(&task.title, 140));
        let unproven = if is_unproven(task) { " (unproven)" } else { "" };
        output::say(tone, &format!("  {mark} {id:<width$}  {title}{unproven}{}", after(task)));
    }
    for left_out in &plan.left_out {
        output::say(Tone::Warning, left_out);
    }
    let with = |status| plan.tasks.iter().filter(|task| task.status == status).count();
    let (open, done, skipped) = (with(Status::Open), with(Status::Done), with(Status::Skipped));
    output::say(
        Tone::Plain,
        &format!("{}: {open} open, {done} done, {skipped} skipped", count(plan.tasks.len(), "task")),
    );
    let order = ralph_plan::order(&plan.tasks);
    if order.len() > 1 {
        let ids: Vec<_> = order.iter().take(MOST_IN_ORDER).map(|task| one_line(&task.id, 60)).collect();
        let more =
            if order.len() > ids.len() { format!(" and {} more", order.len() - ids.len()) } else { String::new() };
        output::say(Tone::Plain, &format!("Order: {}{more}", ids.join(", ")));
    }
    if let Some(next) = order.first() {
        output::say(Tone::Strong, &format!("Next: {}", one_line(&format!("{}: {}", next.id, next.title), 140)));
    }
    warn(&plan.tasks);
    Ok(0)
}

/// The task source, if the plan names one. With a file, the flags for issues would do nothing.
pub fn named_source<'a>(plan: Option<&'a Path>, given: &Flags) -> Result<Option<&'a str>> {
    let source = plan.and_then(run::named_source);
    let is_github = source.is_some_and(|source| source.starts_with("github:"));
    match ["label", "issues-from"].into_iter().find(|flag| !is_github && given.has(flag)) {
        Some(flag) => Err(Error::new(
            format!("--{flag} chooses among issues, and this plan is {}", source.unwrap_or("a file")),
            "Leave it out, or give github:OWNER/REPO as the plan.",
        )),
        None => Ok(source),
    }
}

/// A source's tasks as a run would take them, if there are any. Whatever else there is to say goes to stderr.
pub fn from_source(
    here: &Here,
    checkout: Option<&Repo>,
    own: Option<&Path>,
    settings: &mut Settings,
) -> Result<Option<Plan>, Ending> {
    let view = Arc::new(|entry: &Entry, _: &State| {
        if let Event::WaitStarted { until, reason } = &entry.event {
            output::tell(Tone::Warning, &format!("waiting until {until:.0}: {reason}"));
        }
    });
    let mirror = run::look_at_source(checkout, own, settings, &here.host(&Config::default(), view))?;
    for said in mirror.left_out.into_iter().chain(mirror.plan.is_none().then(|| settings.nothing_to_take())) {
        output::tell(Tone::Warning, &said);
    }
    Ok(mirror.plan)
}

/// On stderr, which leaves `--json` alone.
pub fn warn(tasks: &[Task]) {
    for warning in planning::warnings(tasks) {
        output::tell(Tone::Warning, &format!("warning: {warning}"));
    }
}

/// What a task waits for, to follow its title.
pub fn after(task: &Task) -> String {
    if task.depends_on.is_empty() {
        String::new()
    } else {
        format!(" (after {})", shorten(&some_of(&task.depends_on), 80))
    }
}

pub fn as_json(task: &Task) -> Value {
    json!({
        "id": task.id,
        "title": task.title,
        "done": task.status == Status::Done,
        "skipped": task.status == Status::Skipped,
        "description": task.description,
        "category": task.category,
        "priority": task.priority,
        "steps": task.steps,
        "criteria": task.criteria,
        "checks": task.checks,
        "depends_on": task.depends_on,
    })
}
