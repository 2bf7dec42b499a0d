//! `--reflect-every`: a look at progress that replaces the one note, so that nothing accumulates.

use super::Run;
use crate::{
    model::{Ending, Event, NOTE_LIMIT, label},
    prompts, text,
};
use ralph_agent::{Access, Call, Role};
use serde_json::json;

impl Run {
    pub(super) fn reflect(&mut self) -> Result<(), Ending> {
        let own = self.workspace.own();
        let prompt = self.board(|board| {
            let (done, total) = board.progress();
            let failing = board.cards.iter().filter_map(|card| Some((card, &card.last_failure.as_ref()?.1)));
            let troubles =
                failing.rev().take(5).map(|(card, failure)| format!("{}: {}", label(&card.task), failure.summary));
            let values = json!({
                "plan": self.project.plan_name(),
                "activity": own.activity.to_string_lossy(),
                "iterations": board.iteration,
                "troubles": troubles.collect::<Vec<_>>(),
                "note": board.reflection,
                "done": done,
                "total": total,
            });
            prompts::render!("reflect", &values)
        })?;
        let session = &self.session;
        let call = Call::new(Role::Reflect, Access::Read, prompt, &session.place);
        let reply = self.workspace.undoing(|| session.ask(&session.settings.agent, call))??;
        let usable = reply.failure.is_none() && !reply.text.trim().is_empty();
        Ok(self.record(Event::NoteReflected { note: usable.then(|| text::shorten(reply.text.trim(), NOTE_LIMIT)) })?)
    }
}
