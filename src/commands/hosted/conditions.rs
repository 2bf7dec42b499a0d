//! The tools for the conditions of the host's current task: `set-ralph-loop` and its bypass.

use super::{
    arguments::Arguments,
    reply::{HostAction, HostReply, Summary},
    request::{HostRequest, options},
};
use crate::{config::Flags, output::quoted};
use ralph_engine::{
    Completion, Error, Repo, Result,
    hosted::{Conversation, FOLDER, HostedLoop, HostedLoops, conditions},
    text,
};
use serde_json::Value;
use std::path::Path;

/// Where `/ralph-configure` of `@kimuson/pi-ralph` saved its checks.
const SAVED_OPTIONS: &str = ".pi/agent/ralph-loop/default-options.json";

/// Only the conversation that set a loop's conditions is told this, so the stop hook can look for it in a transcript.
pub fn receipt(name: &str) -> String {
    format!("This conversation is now held to the conditions of {name}.")
}

pub fn set(request: &HostRequest, arguments: &Arguments) -> Result<HostReply> {
    let conversation = &request.conversation;
    let (open, defaults) = (conversation.open_conditions()?, request.reader.defaults()?);
    let stored = open.as_ref().and_then(|open| open.known.as_ref()).map(|it| Flags::stored(&it.state.start.flags));
    let base = stored.unwrap_or_else(|| defaults.clone().with("reflect-every", "0"));
    let (delivery, remark) = arguments.delivery(&base.value("completion").unwrap_or_default().to_lowercase())?;
    let checks = arguments.commands("staticChecks")?.unwrap_or_else(|| saved_checks(&conversation.repo.root));
    let mut asked = delivery.adding("check", checks).adding("acceptance", arguments.text("acceptanceCriteria")?);
    if arguments.switch("review")? {
        asked = asked.switched_on("review");
    }
    let wanted = options(joined(asked.clone(), base))?;
    let reply = match open {
        Some(open) => {
            // What the project demands is kept whether or not the host repeats it.
            let asked = options(joined(asked, defaults))?.settings;
            let note = format!("The conditions of {} stand, with what you added.", open.file.name);
            HostReply::from(conditions::strengthen(conversation, &open, &asked, wanted)?).after(&note)
        }
        None => {
            let warning =
                uncommitted(&conversation.repo).filter(|_| wanted.settings.completion != Completion::OnlyEdit);
            let first = conditions::set(conversation, arguments.text("task")?.as_deref(), wanted)?;
            let receipt = receipt(&first.hosted.file.name);
            warning.iter().fold(HostReply::from(first), |reply, warning| reply.after(warning)).after(&receipt)
        }
    };
    Ok(remark.into_iter().fold(reply, HostReply::after))
}

/// Files that were changed before the conditions were set count as the user's, though the host may have changed them.
fn uncommitted(repo: &Repo) -> Option<String> {
    let mut changed = repo.changed_or_new().ok()?;
    changed.retain(|path| !path.starts_with(FOLDER) && !Path::new(FOLDER).starts_with(path));
    let files = text::some_of(changed.iter().map(|path| path.display()));
    let fate = "Ralph leaves those uncommitted, as the user's own, unless you change them again. Tell the user if the task needs them.";
    (!files.is_empty()).then(|| format!("Changed before these conditions were set: {files}. {fate}"))
}

pub fn saved_checks(root: &Path) -> Vec<String> {
    let saved = fs_err::read_to_string(root.join(SAVED_OPTIONS)).unwrap_or_default();
    let Ok(Value::Object(values)) = serde_json::from_str(&saved) else { return Vec::new() };
    Arguments { values }.commands("staticChecks").ok().flatten().unwrap_or_default()
}

/// The open conditions that `ralph bypass` means, whichever conversation set them.
pub fn called(loops: &HostedLoops, name: Option<&str>) -> Result<HostedLoop> {
    let mut open = loops.all()?;
    open.retain(HostedLoop::has_open_conditions);
    let names = text::some_of(open.iter().map(|hosted| &hosted.file.name));
    open.retain(|hosted| name.is_none_or(|name| hosted.file.name == name));
    match open.pop() {
        Some(only) if open.is_empty() => Ok(only),
        _ if names.is_empty() => Err(nothing_to_bypass()),
        _ => Err(Error::new("say whose conditions to drop", format!("Name one of: {names}."))),
    }
}

/// The conditions that `bypass-ralph-loop` asks to drop, and why.
pub fn to_bypass(conversation: &Conversation, arguments: &Arguments) -> Result<(HostedLoop, String)> {
    let reason = arguments.required("reason", "why the conditions cannot be met, for the user to read")?;
    Ok((conversation.open_conditions()?.ok_or_else(nothing_to_bypass)?, text::one_line(&reason, 1000)))
}

/// The caller must have the user's consent.
pub fn bypass(loops: &HostedLoops, open: &HostedLoop, reason: &str) -> Result<HostReply> {
    let about = Summary::of(&conditions::bypass(loops, open, reason)?);
    let name = quoted(&about.name);
    let text = format!("The conditions of {name} are dropped. The task is not proven, and nothing was delivered.");
    Ok(HostReply::on(about, HostAction::End, text))
}

/// What the host asks for adds to the gates that `base` has, and never replaces them.
fn joined(asked: Flags, base: Flags) -> Flags {
    let add = |flags: Flags, flag| flags.adding(flag, asked.values(flag).to_vec());
    let base = ["check", "acceptance"].into_iter().fold(base, add);
    asked.without("check").without("acceptance").over(base)
}

fn nothing_to_bypass() -> Error {
    Error::new("no conditions are open", "There is nothing to bypass; `ralph status` shows the loops.")
}
