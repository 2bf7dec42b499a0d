//! What the user is told before they walk away.

use crate::{
    Result,
    calls::{Session, browser, checks, sandbox::Confinement},
    delivery,
    executor::{Checkout, Site},
    gates::{self, detect},
    land,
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
    lines.extend(settings.dir.as_ref().map(|_| match settings.dir().to_string_lossy() {
        root if root.is_empty() => {
            ("dir", "the agent and the checks start at the repository's root; see --dir".to_owned())
        }
        dir => ("dir", format!("the agent and the checks start in {dir}; see --dir")),
    }));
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
    lines.extend(hooks(session, site)?.filter(|_| commits).map(|hooks| ("hooks", hooks)));
    lines.extend(match &site.worktree {
        Some(path) => Some(("worktree", format!("{}; your checkout is left alone", path.display()))),
        None if settings.hosted.is_some() => None,
        None if !commits => Some(("checkout", "the agent's until the run ends".to_owned())),
        None => Some(("checkout", "the agent's until the run ends; to keep working, use --worktree".to_owned())),
    });
    Ok(lines)
}

/// Says which git hooks will not run, and offers the project's commit hook as a check.
fn hooks(session: &Session, site: &Site) -> Result<Option<String>> {
    let (settings, mut hooks) = (&session.settings, site.checkout.hooks()?);
    let checks = session.board(|board| board.project_checks(settings));
    let is_a_check = checks.iter().any(|check| checks::is_commit_hook(check));
    hooks.retain(|hook| hook != "pre-commit");
    let Some(hook) = detect::commit_hook(&site.checkout, settings.dir())?.filter(|_| !is_a_check) else {
        return Ok((!hooks.is_empty()).then(|| format!("{} will not run", hooks.join(", "))));
    };
    hooks.insert(0, "pre-commit".to_owned());
    // A check that is given takes the place of those that were detected.
    let detected = checks.iter().filter(|_| session.board(|board| board.detects_checks(settings)));
    let flags = detected.chain([&hook]).map(|check| format!(" --check {}", text::quoted(check.as_ref())));
    Ok(Some(format!("{} will not run; to make it a check, add{}", hooks.join(", "), flags.collect::<String>())))
}

pub(super) fn warnings(Checkout { session, workspace, plan }: &Checkout) -> Result<Vec<String>> {
    let (settings, mut warnings) = (&session.settings, plan.doubts.clone());
    if settings.calls_agent() {
        let in_sandbox = if session.place.sandbox.is_some() { session.rules().left_to_sandbox() } else { Vec::new() };
        let mut rules = session.agent(&settings.agent)?.about().unenforced.clone();
        rules.retain(|rule| !in_sandbox.contains(rule));
        if !rules.is_empty() {
            warnings
                .push(format!("These rules of settings.json cannot be enforced for this agent: {}", rules.join(", ")));
        }
    }
    let open = plan.tasks.iter().filter(|task| task.status == ralph_plan::Status::Open).flat_map(|task| &task.checks);
    let checks = open.chain(&plan.checks).chain(&settings.checks).chain(&settings.final_checks);
    warnings.extend(detect::unfailing(checks).iter().map(|warning| session.mask(warning)));
    warnings.extend(detect::unrun_tests(session, workspace, plan).filter(|_| settings.hosted.is_none()));
    // A plan that was written to be read from top to bottom may rest on an order that it never states.
    let is_ordered = plan.tasks.iter().any(|task| !task.depends_on.is_empty() || task.parallel_group.is_some());
    if settings.jobs > settings.best_of && settings.work.is_none() && plan.tasks.len() > 1 && !is_ordered {
        let warning = "The plan declares no dependencies, so any of its tasks may run beside any other. \
                       Give `dependsOn` to those that must wait.";
        warnings.push(warning.to_owned());
    }
    Ok(warnings)
}
