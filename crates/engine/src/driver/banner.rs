//! What the user is told before they walk away.

use crate::{
    Result,
    calls::{browser, sandbox::Confinement},
    delivery,
    executor::{Checkout, Site},
    gates, land,
    model::Board,
    text,
};

/// Labels and values.
pub(super) fn lines(
    checkout: &Checkout,
    site: &Site,
    confinement: &Confinement,
) -> Result<Vec<(&'static str, String)>> {
    let (session, settings, project) = (&checkout.session, &checkout.session.settings, &checkout.plan.project);
    let commits = land::destination(settings).commits();
    let (done, total) = session.board(Board::progress);
    let mut lines = vec![("plan", format!("{}, {done} of {} done", project.plan_name(), text::count(total, "task")))];
    lines.extend(settings.hosted.is_some().then(|| ("worker", "the host".to_owned())));
    if settings.calls_agent() || settings.cluster.is_some() {
        lines.push(("agent", session.describe(&settings.agent)?));
    }
    for agent in &settings.more_agents {
        lines.push(("agent", session.describe(agent)?));
    }
    let rivals = if settings.best_of > 1 { format!(", the best of {} lands", settings.best_of) } else { String::new() };
    lines.extend((settings.job_count() > 1).then(|| ("jobs", format!("{} at once{rivals}", settings.job_count()))));
    let judge = settings.judge.clone().filter(|_| settings.calls_judge());
    for (role, agent) in [
        ("judge", &judge),
        ("reviewer", &settings.reviewer),
        ("tester", &settings.evidence.tester),
        ("planner", &settings.planner),
        ("escalate", &settings.escalate),
        ("fallback", &settings.fallback),
    ] {
        lines.extend(agent.as_ref().map(|agent| session.describe(agent)).transpose()?.map(|agent| (role, agent)));
    }
    lines.extend(project.prompt_file.as_ref().map(|file| ("prompt", file.display().to_string())));
    lines.push(match commits {
        true => ("branch", site.branch.clone()),
        false => ("edits", "stay in the files; nothing is committed".to_owned()),
    });
    lines.extend(delivery::describe(settings).map(|delivery| ("delivery", delivery)));
    lines.extend(browser::describe(settings).map(|app| ("app", app)));
    lines.push(("gates", gates::describe(session, &checkout.plan)));
    lines.push((
        "limits",
        format!("{}, {} a task", settings.limits.describe(), text::count(settings.max_attempts, "attempt")),
    ));
    let elsewhere = settings.cluster.as_ref().map_or("", |_| ", for what runs here; each worker has its own");
    lines.push(("sandbox", confinement.describe() + elsewhere));
    let hooks = site.checkout.hooks()?;
    if !hooks.is_empty() && commits {
        lines.push(("hooks", format!("{} will not run; to run one, name it with --check", hooks.join(", "))));
    }
    lines.extend(match &site.worktree {
        Some(path) => Some(("worktree", format!("{}; your checkout is left alone", path.display()))),
        None if settings.hosted.is_some() => None,
        None if !commits => Some(("checkout", "the agent's until the run ends".to_owned())),
        None => Some(("checkout", "the agent's until the run ends; to keep working, use --worktree".to_owned())),
    });
    Ok(lines)
}

pub(super) fn warnings(Checkout { session, workspace, plan }: &Checkout) -> Result<Vec<String>> {
    let (settings, mut warnings) = (&session.settings, Vec::new());
    if settings.calls_agent() {
        let in_sandbox = if session.place.sandbox.is_some() { session.rules().left_to_sandbox() } else { Vec::new() };
        let mut rules = session.agent(&settings.agent)?.about().unenforced.clone();
        rules.retain(|rule| !in_sandbox.contains(rule));
        if !rules.is_empty() {
            warnings
                .push(format!("These rules of settings.json cannot be enforced for this agent: {}", rules.join(", ")));
        }
    }
    warnings.extend(gates::detect::unrun_tests(session, workspace, plan).filter(|_| settings.hosted.is_none()));
    // A plan that was written to be read from top to bottom may rest on an order that it never states.
    let is_ordered = plan.tasks.iter().any(|task| !task.depends_on.is_empty() || task.parallel_group.is_some());
    if settings.jobs > settings.best_of && plan.tasks.len() > 1 && !is_ordered {
        let warning = "The plan declares no dependencies, so any of its tasks may run beside any other. \
                       Give `dependsOn` to those that must wait.";
        warnings.push(warning.to_owned());
    }
    Ok(warnings)
}
