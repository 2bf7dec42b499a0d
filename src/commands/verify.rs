//! `ralph verify`.

use super::Exit;
use crate::{
    config::{Config, Flags},
    host::Here,
    options::VerifyOptions,
    output::{self, Tone},
    view::{self, Line},
};
use ralph_engine::{
    Grade, Repo, text,
    verify::{self, CheckResult, Report, VerifiedTask},
};
use std::sync::Arc;

pub fn verify(here: &Here, flags: Flags) -> Exit {
    let repo = Repo::require(&here.dir, &here.env)?;
    let config = Config::read(&repo.root, here)?;
    // The clone may be a stranger's, and its commands are about to run. Only the user may widen the sandbox.
    let widening = ["sandbox", "allow-write", "allow-socket", "pass-env"];
    let options: VerifyOptions = flags.over(widening.into_iter().fold(config.flags.clone(), Flags::without)).parse()?;
    let json = options.json;
    here.catch_signals()?;
    let warn = |warning: &str| {
        output::tell(Tone::Warning, &format!("warning: {warning}"));
    };
    let report = verify::verify(&repo, &options.settings(), &here.host(&config, Arc::new(|_, _| {})), &warn)?;
    if json {
        output::json(&report)
    } else {
        view::print(&lines(&report))
    };
    Ok(u8::from(!report.passed()))
}

fn lines(report: &Report) -> Vec<Line> {
    let label = |task: &VerifiedTask| format!("{}: {} ({:.8})", task.id, task.title, task.commit);
    let mut lines =
        vec![(Tone::Strong, format!("A clean checkout of {:.8}; sandbox: {}", report.commit, report.sandbox))];
    for task in report.tasks.iter().filter(|task| !task.checks.is_empty() || task.recorded_grade == Grade::Tested) {
        lines.push((Tone::Plain, label(task)));
        lines.extend(task.checks.iter().flat_map(check));
        lines.extend(match &task.doubt {
            Some(doubt) if task.refuted => Some((Tone::Bad, format!("  ✗ not tested: {doubt}"))),
            Some(doubt) => Some((Tone::Warning, format!("  ? could not be seen to be tested: {doubt}"))),
            None => (task.grade == Grade::Tested)
                .then(|| (Tone::Good, format!("  ✓ tested, as these fail without it: {}", text::some_of(&task.tests)))),
        });
    }
    lines.extend((!report.project_checks.is_empty()).then(|| (Tone::Plain, "The project's checks".to_owned())));
    lines.extend(report.project_checks.iter().flat_map(check));

    let mut list = |heading: &str, belongs: fn(&VerifiedTask) -> bool| {
        let mut tasks = report.tasks.iter().filter(|task| belongs(task)).peekable();
        lines.extend(tasks.peek().map(|_| (Tone::Warning, heading.to_owned())));
        lines.extend(tasks.map(|task| (Tone::Plain, format!("  {}", label(task)))));
    };
    list("Only a judge vouched for these:", |task| task.judge_only);
    list("These rest on the project's checks alone:", |task| {
        task.grade == Grade::Unjudged && !(task.needs_person || task.superseded)
    });
    list("These landed for a person to verify:", |task| task.needs_person);
    list("A later task supersedes these, so their checks were not run:", |task| task.superseded);
    list("These commits were changed after their gates ran, as by a rebase:", |task| task.rewritten);
    lines.push((Tone::Plain, format!("Grades: {}", Grade::tally(report.tasks.iter().map(|task| task.grade)))));
    lines.push(match report.passed() {
        false if report.checks().all(|check| check.failure.is_none()) => {
            (Tone::Bad, "A commit claims a grade that its tests do not support. Read its change yourself.".to_owned())
        }
        true if report.checks().next().is_none() => {
            (Tone::Warning, "No check is recorded, so none was run.".to_owned())
        }
        true => (Tone::Good, format!("Every recorded check of {} passes.", text::count(report.tasks.len(), "task"))),
        false => {
            (Tone::Bad, "A recorded check fails. If it needs dependencies, install them with --setup CMD.".to_owned())
        }
    });
    lines
}

fn check(check: &CheckResult) -> Vec<Line> {
    let command = output::one_line(&check.command, 200);
    let Some(failure) = &check.failure else { return vec![(Tone::Good, format!("  ✓ `{command}`"))] };
    let output = failure.lines().map(|line| (Tone::Faint, format!("    {line}")));
    [(Tone::Bad, format!("  ✗ `{command}`"))].into_iter().chain(output).collect()
}
