//! The commands that steer a loop from outside, or put it away.

use super::{Exit, hosted::refuse_agent_for};
use crate::{
    cli::AddOptions,
    config::Config,
    host::Here,
    options,
    output::{self, Tone, quoted},
};
use ralph_engine::{
    Ending, Error, Held, Result, Store,
    hosted::{FOLDER, HostedLoop},
    loops::{self, Delivery, Known, Status},
    text,
};
use ralph_plan::Task;
use std::sync::Arc;

fn pick(here: &Here, name: Option<&str>, fits: impl Fn(&Known) -> bool) -> Result<(Store, Known)> {
    let store = here.store()?;
    let known = loops::pick(&store, name, fits)?;
    Ok((store, known))
}

pub(super) fn is_unfinished(known: &Known) -> bool {
    known.status != Status::Completed
}

pub(super) fn done(message: &str) -> Exit {
    output::say(Tone::Plain, message);
    Ok(0)
}

/// Says when the loop will act on what it was sent, and how other clones get it.
pub(super) fn sent(here: &Here, what: &str, known: &Known, delivery: Delivery) -> Result<String> {
    let name = quoted(&known.of.name);
    let said = match (known.status, delivery) {
        (Status::Running, _) => format!("{what}. The loop {name} takes it up after the attempt in flight."),
        (_, Delivery::Queued) => format!("{what}. The loop takes it up at `ralph resume {name}`."),
        (_, Delivery::Done) => format!("{what}. Go on with `ralph resume {name}`."),
    };
    shared(here, said, known)
}

/// Writes the loop's state to its side branch, and adds the command that gives it to other clones.
pub(super) fn shared(here: &Here, said: String, known: &Known) -> Result<String> {
    let push = loops::carry(&Store::find(&known.of.checkout, &here.env)?, known, &here.env)?;
    Ok(push.map_or(said.clone(), |push| format!("{said}\nTo go on in another clone, `{push}`.")))
}

pub fn stop(here: &Here, name: Option<&str>, now: bool) -> Exit {
    // A loop that runs comes before one that only waits for its host.
    let any_runs = loops::list(&here.store()?)?.iter().any(|known| known.status == Status::Running);
    let fits = |known: &Known| if any_runs { known.status == Status::Running } else { known.awaits_host() };
    let hosted_loops = here.hosted_loops()?;
    if let Some(hosted) = hosted_loops.pick(name, fits)?.filter(HostedLoop::is_active) {
        refuse_agent_for(here, &hosted)?;
        let name = quoted(&hosted_loops.pause(hosted)?.file.name);
        return done(&format!("The hosted loop {name} is paused. Go on with `ralph resume {name}`."));
    }
    let (store, known) = pick(here, name, |known| known.status == Status::Running || !any_runs && known.has_strays())?;
    let name = quoted(&known.of.name);
    if known.has_strays() {
        recall(here, &store, &known)?;
        return done(&format!(
            "Called off the attempts of {name}, and kept their work. Go on with `ralph resume {name}`."
        ));
    }
    if known.status != Status::Running {
        return done(&format!("The loop {name} is not running: it is {}.", known.status));
    }
    loops::stop(&store, &known, now)?;
    done(&match now {
        true => format!("The loop {name} has stopped, and its work is kept. Go on with `ralph resume {name}`."),
        false if known.state.waiting.is_some() => format!("The loop {name} was only waiting, and stops now."),
        false => {
            format!("The loop {name} stops after the attempt in flight. To stop at once: `ralph stop {name} --now`.")
        }
    })
}

fn recall(here: &Here, store: &Store, known: &Known) -> Result<(), Ending> {
    loops::recall(store, known, &here.host(&Config::default(), Arc::new(|_: &_, _: &_| ())))
}

/// A server that is gone for good must not keep a loop from being put away.
fn recall_if_able(here: &Here, store: &Store, known: &Known) {
    if let Some(Err(ending)) = known.has_strays().then(|| recall(here, store, known)) {
        let left = "may go on at their workers, and their refs stay on the remote under refs/ralph/fleet/";
        output::tell(Tone::Warning, &format!("warning: the attempts of {} {left}: {}", known.of.name, ending.reason));
    }
}

pub fn add(here: &Here, options: AddOptions) -> Exit {
    let (store, known) = pick(here, options.task.name(), is_unfinished)?;
    let checks = options.check.iter().map(|check| options::command(check)).collect::<Result<_, _>>();
    let (title, description) = options.task.text().trim().split_once('\n').unwrap_or((options.task.text(), ""));
    let task = Task {
        title: title.trim().to_owned(),
        description: description.trim().to_owned(),
        checks: checks
            .map_err(|cause| Error::new(cause, "Give --check a command that fails until the task is done."))?,
        depends_on: options.depends_on,
        ..Task::default()
    };
    done(&sent(here, "Added the task", &known, loops::add(&store, &known, task, &here.env)?)?)
}

/// One word is a loop's name if there is such a loop, and else a task's id.
pub fn retry(here: &Here, first: Option<String>, second: Option<String>, afresh: bool) -> Exit {
    let is_loop =
        second.is_some() || loops::list(&here.store()?)?.iter().any(|known| Some(&known.of.name) == first.as_ref());
    let (name, task) = if is_loop { (first, second) } else { (None, first) };
    let has_blocked =
        |known: &Known| known.state.board.cards.iter().any(|card| matches!(card.held, Some(Held::Blocked { .. })));
    let (store, known) = pick(here, name.as_deref(), has_blocked)?;
    if afresh {
        loops::drop_saved_work(&store, &known, task.as_deref())?;
    }
    let reopened = loops::retry(&store, &known, task.as_deref())?;
    done(&sent(here, &format!("Reopened {}", text::some_of(reopened)), &known, Delivery::Done)?)
}

pub fn reload(here: &Here, name: Option<&str>) -> Exit {
    if here.env.get("RALPH_ROLE").is_some() {
        return Err(Error::new("an agent cannot reload the plan", "Run `ralph reload` from your own terminal.").into());
    }
    here.hosted_loops()?.pick(name, is_unfinished)?.iter().try_for_each(|hosted| refuse_agent_for(here, hosted))?;
    let (store, known) = pick(here, name, is_unfinished)?;
    let (difference, delivery) = loops::reload(&store, &known, &here.env)?;
    done(&sent(here, &format!("Read the plan: {difference}"), &known, delivery)?)
}

pub fn cancel(here: &Here, name: Option<&str>) -> Exit {
    let hosted_loops = here.hosted_loops()?;
    if let Some(hosted) = hosted_loops.pick(name, |_| true)? {
        refuse_agent_for(here, &hosted)?;
        hosted_loops.cancel(&hosted)?;
        return done(&format!("Deleted the hosted loop {}. Its task file and its work stay.", hosted.file.name));
    }
    let (store, known) = pick(here, name, |_| true)?;
    recall_if_able(here, &store, &known);
    loops::cancel(&store, &known, &here.env)?;
    done(&format!(
        "Deleted the loop {}. Its plan, its commits and what it saved under refs/ralph/ stay.",
        known.of.name
    ))
}

pub fn archive(here: &Here, name: Option<&str>) -> Exit {
    let fits = |known: &Known| known.status != Status::Running;
    let hosted_loops = here.hosted_loops()?;
    if let Some(hosted) = hosted_loops.pick(name, fits)? {
        refuse_agent_for(here, &hosted)?;
        hosted_loops.archive(&hosted)?;
        return done(&format!("Archived the loop {}. Its files are in {FOLDER}/archive.", hosted.file.name));
    }
    let (store, known) = pick(here, name, fits)?;
    recall_if_able(here, &store, &known);
    loops::archive(&store, &known, &here.env)?;
    done(&format!("Archived the loop {}. `ralph list --archived` shows it.", known.of.name))
}

pub fn clean(here: &Here, all: bool) -> Exit {
    let store = here.store()?;
    let hosted = here.hosted_loops()?.clean(all)?;
    done(&cleaned(&[hosted, loops::clean(&store, all, &here.env)?].concat()))
}

/// What `clean` says of the loops that it deleted.
pub(super) fn cleaned(names: &[String]) -> String {
    match names {
        [] => "There is no completed loop to delete.".to_owned(),
        _ => format!("Deleted {}: {}.", text::count(names.len(), "completed loop"), text::some_of(names)),
    }
}

pub fn nuke(here: &Here, yes: bool) -> Exit {
    let (store, repo) = (here.store()?, here.repo()?);
    let hosted_loops = here.hosted_loops()?;
    // Errors in reading the journal are ignored, because `nuke` is the way to be rid of a damaged one.
    hosted_loops.all().iter().flatten().try_for_each(|hosted| refuse_agent_for(here, hosted))?;
    if !yes {
        let dir = store.dir().display();
        output::tell(
            Tone::Warning,
            &format!("This stops every loop here, and deletes {dir} and the work saved under refs/ralph/."),
        );
        output::tell(Tone::Plain, "Plans, branches and commits stay. Go on? [y/N]");
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
            return Err(Error::new("nothing was deleted", "Answer y, or give --yes.").into());
        }
    }
    loops::list(&store).iter().flatten().for_each(|known| recall_if_able(here, &store, known));
    loops::nuke(&store, repo.as_ref(), &here.env)?;
    hosted_loops.remove_state_files()?;
    done("Deleted all of Ralph's state here.")
}
