//! The conditions for finishing a host's current task. They are a loop of one item, and only the user can weaken them.

use super::{Ask, Conversation, HostEvent, HostedLoop, HostedLoops, HostedSettings, Options, TurnTaken, note};
use crate::{Error, Result, loops, model::Settings, text};
use ralph_exec::Secrets;
use serde_json::json;

pub fn set(conversation: &Conversation, task: Option<&str>, mut options: Options) -> Result<TurnTaken> {
    // With the time in the name, an old transcript that mentions a loop is never taken to mean a new one.
    let stem = jiff::Timestamp::now().strftime("task-%m%d-%H%M%S").to_string();
    let (hosted, all) = (&conversation.loops, loops::list(&conversation.loops.store)?);
    let name =
        text::free_name(&stem, |name| hosted.plan_path(name).exists() || all.iter().any(|it| it.of.name == name));
    let task = text::one_line(task.unwrap_or("Finish the task that the user asked for"), 200);
    options.settings.hosted = Some(HostedSettings { conditions: true, ..HostedSettings::default() });
    conversation.start_with_text(&name, &format!("# The current task\n\n- [ ] {task}\n"), options)
}

/// Gives the `open` conditions new `options`, provided that what the host `asked` for has all that they had.
pub fn strengthen(
    conversation: &Conversation,
    open: &HostedLoop,
    asked: &Settings,
    options: Options,
) -> Result<TurnTaken> {
    let (old, mut lost) = (conversation.reader.options(open)?.settings, Vec::new());
    for (what, old, new) in [("check", &old.checks, &asked.checks), ("criteria", &old.acceptance, &asked.acceptance)] {
        let dropped = old.iter().filter(|value| !new.contains(value));
        lost.extend(dropped.map(|value| format!("the {what} `{}`", text::one_line(value, 200))));
    }
    lost.extend((old.review && !asked.review).then(|| "the review".to_owned()));
    let delivery =
        |it: &Settings| [("completion", json!(it.completion)), ("mergeCondition", json!(it.delivery.merge_condition))];
    for ((key, old), (_, new)) in delivery(&old).into_iter().zip(delivery(asked)) {
        lost.extend((old != new).then(|| format!("{key} {}", old.as_str().unwrap_or_default())));
    }
    if !lost.is_empty() {
        return Err(Error::new(
            format!("the conditions of {} cannot be weakened, and this would drop {}", open.file.name, lost.join(", ")),
            "Meet them, or send them all again with what you add. To drop them, ask with bypass-ralph-loop.",
        ));
    }
    conversation.advance_with(open, options, Ask::Look)
}

/// Finds the conditions that a conversation set before its id was known, or under an earlier id, and makes them its
/// own. `was_told` says whether its transcript shows that it set the loop of some name, if there is a transcript.
pub fn claim(conversation: &Conversation, was_told: impl Fn(&str) -> Option<bool>) -> Result<Option<HostedLoop>> {
    // With no transcript to go by, the first conversation to stop is the best guess.
    let is_ours = |it: &HostedLoop| was_told(&it.file.name).unwrap_or(it.owner().is_none());
    let ours = conversation.loops.latest(|it| it.file.conditions && it.is_active() && is_ours(it))?;
    if let (Some(known), Some(owner)) = (ours.as_ref().and_then(|it| it.known.as_ref()), conversation.id.clone()) {
        note(&conversation.loops.store, known, HostEvent::Owned { owner })?;
    }
    Ok(ours)
}

/// Drops the `open` conditions. The caller must have the user's consent.
pub fn bypass(loops: &HostedLoops, open: &HostedLoop, reason: &str) -> Result<HostedLoop> {
    if let Some(known) = &open.known {
        note(&loops.store, known, HostEvent::Bypassed { reason: Secrets::from_env(&loops.env).mask(reason) })?;
    }
    loops.save(&open.file.name)
}
