//! `ralph run --dry-run`: the order, the gates and the first prompt, and then whatever would stop the run.

use super::{Exit, tasks};
use crate::{
    config::Config,
    host::Here,
    output::{self, Tone, one_line},
};
use ralph_agent::Rules;
use ralph_engine::run::{self, Launch, Preview};
use std::sync::Arc;

pub fn dry_run(here: &Here, config: &Config, mut launch: Launch, json: bool) -> Exit {
    let plan = match launch.settings.task_source() {
        Some(_) => tasks::from_source(here, Some(&launch.repo), Some(&launch.plan), &mut launch.settings)?,
        None => Some(launch.settings.plan_hints().read(&launch.plan)?),
    };
    let Some(plan) = plan else {
        if json {
            output::json(&Preview::default());
        }
        return Ok(0);
    };
    let preview = run::preview(&launch, &plan, &here.env)?;
    if json {
        output::json(&preview);
    } else {
        show(&preview);
    }
    let host = here.host(config, Arc::new(|_, _| {}));
    preview.check_start(&launch, &plan, &host)?;
    // A plan may well be looked at on a machine that will not run it.
    if launch.settings.agent.is_empty()
        && let Err(error) = host.catalog(&launch.repo.root, Rules::default()).first_ready()
    {
        output::tell(Tone::Warning, &format!("warning: a run would need --agent, as {}", error.cause));
    }
    Ok(0)
}

fn show(preview: &Preview) {
    let quoted = |checks: &[String]| -> Vec<String> { checks.iter().map(|check| format!("`{check}`")).collect() };
    output::say(Tone::Strong, "A dry run: nothing is run or changed. The open tasks in order, with their gates:");
    for (place, task) in preview.tasks.iter().enumerate() {
        let mut gates = [quoted(&task.checks), quoted(&preview.project_checks)].concat();
        gates.extend(preview.measure.iter().map(|command| format!("a better number from `{command}`")));
        gates.extend(task.judged.then(|| "the judge".to_owned()));
        gates.extend(preview.review.then(|| "the reviewer".to_owned()));
        output::say(
            Tone::Plain,
            &format!("{:>4}. {}", place + 1, one_line(&format!("{}: {}", task.id, task.title), 140)),
        );
        match &gates[..] {
            [] => output::say(Tone::Warning, "      nothing would gate it, so the run would not start"),
            gates => output::say(Tone::Faint, &format!("      {}", gates.join(", "))),
        };
    }
    let last = ["the own check of every done task".to_owned()].into_iter().chain(quoted(&preview.final_checks));
    let last = last.chain(preview.acceptance.iter().map(|text| format!("the judge on {:?}", one_line(text, 100))));
    output::say(Tone::Plain, &format!("At the end: {}", last.collect::<Vec<_>>().join(", ")));
    if let Some(prompt) = &preview.first_prompt {
        output::say(Tone::Strong, "\nThe first prompt:\n");
        output::say(Tone::Plain, prompt.trim_end());
    }
}
