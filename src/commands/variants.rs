//! `--variants`: runs the builds side by side, and ends with a table of them.

use super::{
    Exit,
    run::{ended, print_finished},
};
use crate::{
    config::{Config, Flags},
    host::Here,
    output::{self, Tone},
    view,
};
use ralph_engine::{
    Ending, Entry, Outcome, State, View,
    run::Launch,
    text,
    variants::{self, Standing},
};
use serde_json::json;
use std::{sync::Arc, time::Duration};

pub fn run(here: &Here, config: &Config, launch: &Launch, count: u32, json: bool) -> Exit {
    let launches = variants::split(launch, count)?;
    let names: Vec<String> = launches.iter().filter_map(|launch| launch.name.clone()).collect();
    let with_host = |(mut launch, name): (Launch, &String)| {
        launch.flags = own_flags(&launch);
        (launch, here.host(config, view_of(here, name, json, count)))
    };
    let results = variants::build(launches.into_iter().zip(&names).map(with_host).collect())?;

    let standings = names.iter().map(|name| variants::standing(&launch.repo, name));
    let standings = standings.collect::<Result<Vec<_>, _>>()?;
    let ending = variants::overall(&results, &standings);
    if json {
        let rows = standings.iter().zip(&results).map(|(standing, (_, time))| {
            let mut row = json!(standing);
            row["seconds"] = time.as_secs_f64().into();
            row
        });
        output::json(&json!({"type": "variants.compared", "variants": rows.collect::<Vec<_>>()}));
        print_finished(&ending, standings.iter().map(|standing| standing.cost_usd).sum());
    } else {
        view::print(&table(&standings, &results));
    }
    ended(&ending)
}

/// The flags with which `ralph resume` carries on with one variant alone.
fn own_flags(launch: &Launch) -> serde_json::Value {
    let settings = &launch.settings;
    let flags = Flags::stored(&launch.flags);
    let prompt = settings.prompt.as_ref().map(|file| file.to_string_lossy().into_owned());
    let agent = Some(settings.agent.clone()).filter(|agent| !agent.is_empty());
    let own = [("name", &launch.name), ("branch", &settings.branch), ("prompt", &prompt), ("agent", &agent)];
    let set = own.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
    let mut flags = json!(set.fold(flags.with("variants", "1"), |flags, (flag, value)| flags.with(flag, value)));
    flags["worktree"] = json!([]);
    flags
}

/// The view of one variant, which puts its name on each line and event.
fn view_of(here: &Here, name: &str, json: bool, count: u32) -> View {
    let (name, detached) = (name.to_owned(), here.daemon.then(|| view::live(here, json)));
    let control = here.control.clone();
    here.stop_when_unread(std::io::stdout());
    Arc::new(move |entry: &Entry, state: &State| {
        let heard = match &detached {
            Some(view) => {
                // The terminal is let go when the last has started, and nobody reads after that.
                if state.settings().variant == Some(count) {
                    view(entry, state);
                }
                true
            }
            None if json => {
                let mut event = json!(entry);
                event["loop"] = name.as_str().into();
                output::json(&event)
            }
            None => {
                let lines = view::lines::of(entry, state).into_iter().filter(|(_, text)| !text.is_empty());
                view::print(&lines.map(|(tone, text)| (tone, format!("{name}  {text}"))).collect::<Vec<_>>())
            }
        };
        if !heard {
            control.interrupt(Outcome::Terminated);
        }
    })
}

fn table(standings: &[Standing], results: &[(Ending, Duration)]) -> Vec<view::Line> {
    let width = standings.iter().map(|standing| standing.branch.chars().count()).max().unwrap_or(0).max(6);
    let row = |[branch, status, tasks, cost, time, change]: [&str; 6]| {
        format!("{branch:<width$}  {status:<11}  {tasks:>7}  {cost:>8}  {time:>8}  {change}")
    };
    let mut lines =
        vec![(Tone::Plain, String::new()), (Tone::Strong, row(["branch", "status", "done", "cost", "time", "change"]))];
    for (variant, (ending, time)) in standings.iter().zip(results) {
        let tasks = format!("{}/{}", variant.tasks_done, variant.tasks_total);
        let cost = variant.cost_usd.map_or("unknown".to_owned(), |cost| format!("${cost:.2}"));
        let mut change = format!("+{} -{} in {}", variant.added, variant.removed, text::count(variant.files, "file"));
        change.extend(variant.grade.map(|grade| format!(", at least {grade}")));
        let tone = if ending.outcome == Outcome::Completed { Tone::Good } else { Tone::Plain };
        lines.push((
            tone,
            row([&variant.branch, &variant.status.to_string(), &tasks, &cost, &text::duration(*time), &change]),
        ));
    }
    lines
}
