//! The tools for a loop over a checklist: `ralph_start`, `ralph_done`, and a host that tries to finish.

use super::{
    arguments::{Arguments, loop_name},
    reply::{HostAction, HostReply},
    request::HostRequest,
};
use crate::config::Flags;
use ralph_engine::{
    Error, Result,
    hosted::{ALL_ITEMS, Ask, Conversation, FOLDER, HostedLoop, Standing},
};

const LONGEST_TASK: usize = 1 << 20;
pub const USUAL_ITEMS: &str = "3";

/// The iteration limit, the items in an iteration and the iterations between reflections, where they are given.
pub fn pace(most: Option<u32>, items: Option<u32>, reflect: Option<u32>) -> Flags {
    let items = items.map(|items| if items == 0 { ALL_ITEMS } else { items });
    let given = [("max-iterations", most), ("items-per-iteration", items), ("reflect-every", reflect)];
    let given = given.into_iter().filter_map(|(flag, value)| Some((flag, value?.to_string())));
    given.fold(Flags::default(), |flags, (flag, value)| flags.with(flag, &value))
}

pub fn start(request: &HostRequest, arguments: &Arguments) -> Result<HostReply> {
    let name = loop_name(&arguments.required("name", "a short name for the loop, such as fix-login")?)?;
    let content = arguments.required("taskContent", "the plan in Markdown, with a `- [ ] item` line for each step")?;
    let [most, items, reflect] =
        ["maxIterations", "itemsPerIteration", "reflectEvery"].map(|key| arguments.number(key));
    let pace = pace(most?, items?, reflect?);
    if content.len() > LONGEST_TASK {
        let hint = "Send the checklist, and name the files that hold the rest.";
        return Err(Error::new("`taskContent` is over 1 MB", hint));
    }
    let (conversation, mut notes) = (&request.conversation, Vec::new());
    if let Some(old) = conversation.loops.find(&name)? {
        if old.standing() != Standing::Completed {
            let how = if old.is_active() { "Call ralph_done to go on with it" } else { "The user can resume it" };
            return Err(Error::new(
                format!("the loop {name} is already there and {}, so nothing was written", old.standing().word()),
                format!("{how}; ralph_status shows where it stands. For a new loop, send another `name`."),
            ));
        }
        conversation.loops.archive(&old)?;
        notes.push(format!("The completed loop of the same name is now in {FOLDER}/archive."));
    }
    if let Some(moved) = conversation.archive_stray_plan(&name)? {
        notes.push(format!("The file that was there is now {}.", request.here.show(&moved)));
    }
    let first = conversation.start_with_text(&name, &content, request.reader.for_new_checklist(pace)?)?;
    Ok(notes.iter().fold(first.into(), |reply, note| reply.after(note)))
}

pub fn resume(request: &HostRequest, hosted: &HostedLoop, changed: Flags) -> Result<HostReply> {
    let changed = (!changed.is_empty()).then(|| request.reader.changed(hosted, changed)).transpose()?;
    Ok(request.conversation.resume(hosted, changed)?.into())
}

/// The active loop's iteration. Asking for it costs no attempt.
pub fn current(conversation: &Conversation) -> Result<HostReply> {
    match conversation.active()? {
        Some(hosted) => Ok(conversation.advance(&hosted, Ask::Look)?.into()),
        None => Ok(HostReply::said("No loop is active.")),
    }
}

pub fn done(conversation: &Conversation) -> Result<HostReply> {
    let Some(hosted) = conversation.active()? else {
        let hint = match conversation.loops.latest(|hosted| hosted.standing() == Standing::Paused)? {
            Some(paused) => {
                format!("The loop {0} is paused: the user can go on with `ralph resume {0}`.", paused.file.name)
            }
            None => "Start one with ralph_start, or set conditions with set-ralph-loop.".to_owned(),
        };
        return Err(Error::new("no loop is active", hint));
    };
    let mut reply = HostReply::from(conversation.advance(&hosted, Ask::Done)?);
    if reply.next == HostAction::End && conversation.active_conditions()?.is_some() {
        reply.text += "\n\nThe conditions of set-ralph-loop are still open: call ralph_done again to run them.";
    }
    Ok(reply)
}

pub fn finish(conversation: &Conversation, promise: bool, conditions: Option<HostedLoop>) -> Result<HostReply> {
    let replies = conversation.finish(promise, conditions)?.into_iter().map(HostReply::from);
    let both = |first: HostReply, second: HostReply| HostReply { ended: first.about, ..second.after(&first.text) };
    Ok(replies.reduce(both).unwrap_or_else(|| HostReply::said("")))
}
