//! `--reflect-every`: a look at progress that replaces the one note, so that nothing accumulates.

use crate::{
    executor::Checkout,
    model::{Ending, Event, NOTE_LIMIT, Outcome, label},
    prompts, text,
};
use ralph_agent::{Access, Call, Role};
use serde_json::json;

pub(super) fn reflect(Checkout { session, workspace, plan }: &mut Checkout) -> Result<(), Ending> {
    let own = workspace.own();
    let prompt = session.board(|board| {
        let (done, total) = board.progress();
        let failing = board.cards.iter().filter_map(|card| Some((card, &card.last_failure.as_ref()?.1)));
        let troubles =
            failing.rev().take(5).map(|(card, failure)| format!("{}: {}", label(&card.task), failure.summary));
        let values = json!({
            "plan": plan.project.plan_name(),
            "activity": own.activity.to_string_lossy(),
            "iterations": board.iteration,
            "troubles": troubles.collect::<Vec<_>>(),
            "note": board.reflection,
            "done": done,
            "total": total,
        });
        prompts::render!("reflect", &values)
    })?;
    let call = Call::new(Role::Reflect, Access::Read, prompt, &session.place);
    let reply = match workspace.undoing(|| session.ask(&session.settings.agent, call))? {
        // The agent may be installed only on the workers, and a note on progress is not worth the run.
        Err(ending) if ending.outcome == Outcome::CannotRun && session.settings.cluster.is_some() => {
            session.recorder.notice(format!("No note on progress was written here: {}", ending.reason))?;
            return Ok(session.record(Event::NoteReflected { note: None })?);
        }
        reply => reply?,
    };
    let usable = reply.failure.is_none() && !reply.text.trim().is_empty();
    Ok(session.record(Event::NoteReflected { note: usable.then(|| text::shorten(reply.text.trim(), NOTE_LIMIT)) })?)
}
