//! `ralph review`: the tasks one at a time, the weakest first, with a key for each thing that can be said of one.

mod page;
mod walk;

use super::{Exit, show};
use crate::{
    history::History,
    host::Here,
    output::{self, Tone},
    screen::{self, terminal},
    view::{self, summary},
};
use ralph_engine::loops::{self, Status};
use ratatui::crossterm::event;
use std::{sync::mpsc, time::Duration};
use walk::{Request, Walk};

/// A file in the loop's folder, with the key of the task that the user was at.
const PLACE: &str = "review";
const POLL_EVERY: Duration = Duration::from_millis(100);

pub fn review(here: &Here, name: Option<&str>) -> Exit {
    let (store, mut known) = show::plan_loop(here, name)?;
    let (name, place) = (known.of.name.clone(), store.loop_dir(&known.of).join(PLACE));
    let shown = output::quoted(&name);
    terminal::check(&here.env, "the review", &format!("`ralph show {shown}` and `ralph show {shown} --task ID`"))?;
    let Some(mut walk) = Walk::new(&known, std::fs::read_to_string(&place).ok().as_deref()) else {
        output::say(Tone::Plain, &format!("The loop {shown} has nothing to review yet."));
        return Ok(0);
    };

    let (mut history, (answer, answers)) = (History::read(&store, &known.of)?, mpsc::channel());
    let mut screen = terminal::Screen::take()?;
    while let Some(key) = walk.key().map(str::to_owned) {
        if walk.needs_page() {
            fs_err::write(&place, key)?;
            walk.open(&known, |card| show::diff(card, &known, &history, here));
        }
        screen.terminal.draw(|frame| walk.draw(frame, &known))?;
        // Nothing on the screen changes but for a key, or the answer to a command.
        while !event::poll(POLL_EVERY)? && !walk.is_busy() {}
        if let Ok(message) = answers.try_recv() {
            known = loops::pick(&store, Some(&name), |_| true)?;
            history = History::read(&store, &known.of)?;
            walk.finish_command(message);
        } else if event::poll(Duration::ZERO)? {
            match walk.take(&event::read()?, &known) {
                Some(Request::Leave) => break,
                Some(Request::Command(words)) => screen::command(here, &store, words, answer.clone()),
                None => {}
            }
        }
    }
    drop(screen);

    let mut lines = Vec::from_iter(walk.said().map(|said| (Tone::Plain, said.clone())));
    if walk.is_busy() {
        lines.push((
            Tone::Warning,
            format!("Your last command is still at work. `ralph status {shown}` says how it went."),
        ));
    }
    if walk.key().is_some() {
        lines.push((Tone::Plain, format!("`ralph review {shown}` goes on from {}.", walk.place())));
    } else {
        fs_err::remove_file(place)?;
        lines.push((Tone::Plain, "That was the last task.".to_owned()));
    }
    let next = summary::next_step(&known).filter(|_| !matches!(known.status, Status::Running | Status::Completed));
    lines.extend(next.map(|next| (Tone::Strong, format!("Next: {next}"))));
    view::print(&lines);
    Ok(0)
}
