//! A worker's call: shows the task with its files, and writes the files that come back.

use super::{
    Guide, TextModel,
    apply::{files, write},
    blocks,
    choose::{Choice, choose},
    drafts::History,
    shorten,
};
use crate::{AgentReply, AgentStep, Brief, Call, Failure, FailureKind, Rules, Usage, fence};
use minijinja::{Environment, context};
use std::time::Instant;

const SYSTEM: &str = include_str!("system.md");
const PROMPT: &str = include_str!("edit.md");
const MAX_DRAWS: u32 = 3;

pub fn edit(
    model: &dyn TextModel,
    rules: &Rules,
    call: &Call,
    brief: &Brief,
    on_step: &mut dyn FnMut(AgentStep),
) -> AgentReply {
    let denied = rules.paths(|rule| rule.is_about_reads() || rule.is_about_edits(), &call.place.dir);
    let mut brief = brief.clone();
    brief.files.retain(|file| denied.rule_for(file).is_none());
    let failure = feedback(&brief).map(|failure| shorten(failure.trim(), model.room() / 8).into_owned());
    let system = call.system.as_deref().unwrap_or(SYSTEM).trim();
    let fixed = system.len() + PROMPT.len() + brief.task.len() + failure.as_ref().map_or(0, String::len);
    let Some(room) = model.room().checked_sub(fixed) else {
        return failed(FailureKind::ContextFull, "the task is too long for this model; split it".to_owned());
    };
    let mut choice = choose(&brief, &call.place.dir, room);
    if !choice.targets.is_empty() && choice.targets.iter().all(|path| choice.too_big.contains(path)) {
        let files = choice.targets.join(", ");
        let message = format!("{files}: too big for this model to rewrite; split it, or use an agent that has tools");
        return failed(FailureKind::ContextFull, message);
    }
    let only = match &choice.targets[..] {
        [only] if choice.certain && choice.open_tests.is_empty() => Some(only.clone()),
        _ => None,
    };
    let only = only.as_deref();
    let history = model.drafts().zip(only).map(|(drafts, path)| {
        let now = choice.text(path).unwrap_or_default();
        drafts.recall(call, path, now).unwrap_or_else(|| History::new(call, now))
    });
    if let Some((history, file)) = history.as_ref().zip(choice.shown.iter_mut().find(|file| Some(&*file.path) == only))
    {
        file.text.clone_from(&history.original);
    }
    let prompt = match prompt(&brief.task, failure.as_deref(), &choice, only) {
        Ok(prompt) => prompt,
        Err(error) => return failed(FailureKind::Setup, format!("the prompt cannot be made: {error}")),
    };

    let mut start = only.map(|path| blocks::opening(path, choice.text(path).unwrap_or_default())).unwrap_or_default();
    if let Some(line) = history.as_ref().and_then(History::first_line).filter(|_| call.attempt > 1) {
        start = format!("{start}\n{line}");
    }
    // The reply can stop after its one file. What follows is an explanation that nobody reads, and that takes as long
    // to write.
    let is_whole =
        |text: &str| text.ends_with('\n') && only.is_some_and(|path| files(text, &choice).contains_key(path));
    let asked = Call { system: Some(system.to_owned()), prompt, brief: None, ..call.clone() };
    let is_repeat = |text: &str| {
        let new = only.and_then(|path| files(text, &choice).remove(path));
        call.attempt > 1 && history.as_ref().zip(new).is_some_and(|(history, new)| history.has_tried(&new))
    };
    let (original, rewrites) =
        history.as_ref().map(|history| (&*history.original, history.rewrites())).unwrap_or_default();
    let guide = Guide { start: &start, is_whole: &is_whole, original, failed: &rewrites };
    let reply = draw(model, asked, &guide, &is_repeat, on_step);
    if reply.failure.is_some() || reply.cut {
        return reply;
    }

    let mut report = Vec::new();
    for (path, text) in files(&reply.text, &choice) {
        let refusal = denied.rule_for(path.as_ref()).map(|rule| format!("the rule `{}` denies it", rule.written));
        match refusal.map_or_else(|| write(&call.place.dir, &path, &text, &choice), Err) {
            Ok(written) => {
                if let Some((drafts, history)) = model.drafts().zip(history.clone()).filter(|_| only == Some(&path)) {
                    drafts.record(call, &path, history, written);
                }
                report.push(format!("Wrote {path}."));
                on_step(AgentStep::Tool { name: "write".to_owned(), input: path });
            }
            Err(reason) => {
                report.push(format!("Did not write {path}: {reason}."));
                on_step(AgentStep::Denied { name: "write".to_owned(), input: path, reason });
            }
        }
    }
    if report.is_empty() {
        on_step(AgentStep::Notice("the reply held no new version of a file".to_owned()));
        return reply;
    }
    AgentReply { text: report.join("\n"), ..reply }
}

/// The last failure without the check's command, which the model cannot run and is apt to copy into the file.
fn feedback(brief: &Brief) -> Option<String> {
    let unnamed = |failure: String, check| failure.replacen(&format!("`{check}`"), "The check", 1);
    Some(brief.checks.iter().fold(brief.failure.clone()?, unnamed))
}

/// Asks until the reply is no repeat, a few times at most and within the limits of one call.
fn draw(
    model: &dyn TextModel,
    mut call: Call,
    guide: &Guide,
    is_repeat: &dyn Fn(&str) -> bool,
    on_step: &mut dyn FnMut(AgentStep),
) -> AgentReply {
    let plus = |usage: Usage, earlier: Usage| Usage {
        input_tokens: usage.input_tokens + earlier.input_tokens,
        output_tokens: usage.output_tokens + earlier.output_tokens,
        cost_usd: usage.cost_usd.map(|cost| cost + earlier.cost_usd.unwrap_or(0.0)),
    };
    let (mut used, mut left) = (Usage::default(), MAX_DRAWS);
    loop {
        let began = Instant::now();
        let reply = model.complete_guided(&call, guide, &mut |step| match step {
            AgentStep::Usage(usage) => on_step(AgentStep::Usage(plus(usage, used))),
            step => on_step(step),
        });
        (used, left) = (plus(reply.usage, used), left - 1);
        if left == 0 || reply.failure.is_some() || !is_repeat(&reply.text) {
            return AgentReply { usage: used, ..reply };
        }
        on_step(AgentStep::Notice("that version has failed before, so the model is asked again".to_owned()));
        call.max_tokens = call.max_tokens.map(|limit| limit.saturating_sub(reply.usage.tokens()));
        // A transcript replaces the file at its path, so each draw needs its own.
        call.transcript = call.transcript.map(|path| path.with_added_extension("again"));
        call.timeout = call.timeout.map(|limit| limit.saturating_sub(began.elapsed()));
    }
}

pub(super) fn failed(kind: FailureKind, message: String) -> AgentReply {
    let usage = Usage { cost_usd: Some(0.0), ..Default::default() };
    AgentReply { failure: Some(Failure { kind, message }), usage, ..AgentReply::default() }
}

fn prompt(task: &str, failure: Option<&str>, choice: &Choice, only: Option<&str>) -> Result<String, minijinja::Error> {
    let fenced = |opening: String, text: &str| format!("{opening}\n{}\n{}", text.trim_end(), fence(text));
    // The targets go last: nearest to the task, and after the part that a retry shares with this prompt.
    let mut shown: Vec<_> = choice.shown.iter().collect();
    shown.sort_by_key(|file| choice.targets.contains(&file.path));
    let files: Vec<String> = shown
        .iter()
        .map(|file| fenced(blocks::opening(&file.path, &file.text), file.text.trim_start_matches('\u{feff}')))
        .collect();
    let failure = failure.map(|failure| fenced(fence(failure), failure));
    let (task, too_big) = (task.trim(), choice.too_big.clone());
    Environment::new().render_str(PROMPT, context! { files, too_big, task, failure, only })
}
