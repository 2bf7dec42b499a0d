//! `ralph report`: what a loop did, as one HTML file that needs nothing else, or as Markdown for a CI summary.

mod costs;
mod diff;
mod markdown;
mod needs;
mod number;
mod page;
mod rounds;
mod tasks;
mod timeline;

use super::Exit;
use crate::{
    history::History,
    host::Here,
    output::{self, Tone},
    view::summary,
};
use jiff::Timestamp;
use page::{clock, excerpt};
use ralph_engine::{
    Error, Grade, Outcome, Result, Store,
    loops::{self, Known, Status},
};
use serde_json::{Value, json};
use std::path::PathBuf;
use timeline::Moments;

#[derive(clap::Args)]
pub struct ReportOptions {
    /// The loop; may be left out when only one fits
    pub name: Option<String>,
    /// Where to write it; a name that ends in .md gets Markdown [default: beside the loop's transcripts]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write Markdown, whatever the file is called
    #[arg(long)]
    pub markdown: bool,
}

pub fn report(here: &Here, options: &ReportOptions) -> Exit {
    let store = here.store()?;
    let known = loops::pick(&store, options.name.as_deref(), |known| known.status == Status::Running)?;
    let extension = options.output.as_ref().and_then(|file| file.extension()).unwrap_or_default();
    let (render, usual): (fn(&Value) -> Result<String>, _) =
        match options.markdown || ["md", "markdown"].iter().any(|it| extension.eq_ignore_ascii_case(it)) {
            true => (markdown::render, "report.md"),
            false => (page::render, "report.html"),
        };
    let text = render(&contents(here, &store, &known)?)?;
    // In the checkout, a running loop would take the file for part of its work.
    let usual = || store.loop_dir(&known.of).join(usual);
    let file = options.output.as_ref().map_or_else(usual, |file| here.dir.join(file));
    let written = file.parent().map_or(Ok(()), fs_err::create_dir_all).and_then(|()| fs_err::write(&file, text));
    written.map_err(|error| {
        Error::new(format!("cannot write the report: {error}"), "Name a file that you may write with --output.")
    })?;
    output::say(Tone::Plain, &file.to_string_lossy());
    Ok(0)
}

fn contents(here: &Here, store: &Store, known: &Known) -> Result<Value> {
    let state = &known.state;
    let (mut history, mut moments) = (History::default(), Moments::default());
    store.journal()?.read(&known.of, 0, |entry| {
        moments.add(&entry);
        history.apply(&entry);
    })?;
    let work = tasks::Work::read(here, known, &history)?;
    let needs = needs::groups(state, &history, &work);
    let (done, total) = state.progress();
    Ok(json!({
        "name": known.of.name,
        "branch": state.start.branch,
        "verdict": verdict(known),
        "done": done,
        "total": total,
        "grades": Grade::tally(state.board.grades()),
        "iterations": state.iteration(),
        "time": page::seconds(history.timing.seconds),
        "began": history.activity.first_at.map(clock),
        "written": clock(Timestamp::now()),
        "needs": needs,
        "number": number::show(state),
        "timeline": timeline::show(state, &history, &moments),
        "costs": costs::show(state, &history),
        "tasks": work.show(&history),
        "goal": rounds::show(state, &history),
        "screenshots": tasks::Pictures::new().show(&history.loose_screenshots),
        "settings": state.start.banner,
    }))
}

fn verdict(known: &Known) -> Value {
    let (state, is_goal) = (&known.state, known.state.is_goal());
    let outcome = state.ending.as_ref().map(|ending| ending.outcome);
    let (tone, word) = match known.status {
        Status::Running => ("work", "Still running"),
        _ if state.hosting.bypassed.is_some() => ("warn", "Bypassed"),
        _ if known.awaits_host() => ("work", "Under way"),
        Status::Completed if state.board.cards.iter().any(|card| card.unproven) => ("warn", "Done, but not proven"),
        Status::Completed => ("good", if is_goal { "Achieved" } else { "Done" }),
        Status::Blocked if outcome == Some(Outcome::NotFeasible) => ("bad", "Not feasible"),
        Status::Blocked if outcome == Some(Outcome::NeedsPerson) => ("warn", "Needs a person"),
        Status::Blocked => ("bad", if is_goal { "Not achieved" } else { "Not done" }),
        Status::Paused => ("warn", "Paused"),
        Status::Interrupted => ("warn", "Interrupted"),
    };
    let next = match known.status {
        Status::Running => Some(format!("`ralph watch {}`", output::quoted(&known.of.name))),
        _ => summary::next_step(known),
    };
    let delivery = &state.delivery;
    let pull = match (&delivery.merged, &delivery.pull) {
        (Some(merged), _) => Some((&merged.url, format!("#{}, merged into {}", merged.number, merged.base))),
        (None, Some(pull)) => {
            Some((&pull.url, format!("#{}{}", pull.number, if pull.draft { ", a draft" } else { "" })))
        }
        (None, None) => None,
    };
    // Any other scheme could be a script.
    let link = |url: &String| ["https://", "http://"].iter().any(|web| url.starts_with(web)).then(|| url.clone());
    json!({
        "tone": tone,
        "word": word,
        "reason": if known.awaits_host() { "it waits for your agent".to_owned() } else { known.reason() },
        "hint": state.ending.as_ref().map(|ending| excerpt(&ending.hint, 1000)),
        "next": next,
        "pull": pull.map(|(url, label)| json!({"url": link(url), "label": label})),
    })
}
