//! `show`, `answer` and `redo`, for a user who reviews a loop from inside their own agent.

use super::{arguments::Arguments, reply::HostReply, request::HostRequest};
use crate::{
    catch_up,
    commands::{
        feedback::{self, Command, OneTask},
        show,
    },
};
use ralph_engine::{Error, Result};

pub fn show(request: &HostRequest, name: Option<&str>, task: Option<&str>) -> Result<HostReply> {
    catch_up::with_git(&request.here);
    let lines = show::lines(&request.here, name, task)?;
    Ok(HostReply::said(lines.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join("\n")))
}

pub fn perform(request: &HostRequest, command: Command) -> Result<HostReply> {
    catch_up::with_git(&request.here);
    let said = feedback::perform(command, &request.here, request.conversation.view.clone());
    said.map(HostReply::said).map_err(|ending| Error::new(ending.reason, ending.hint))
}

/// Ids are often numbers, and models send them so.
pub fn task_id(arguments: &Arguments) -> Result<Option<String>> {
    arguments
        .text("task")
        .or_else(|error| arguments.number("task").map(|id| id.map(|id| id.to_string())).or(Err(error)))
}

pub fn one_task(arguments: &Arguments) -> Result<OneTask> {
    let missing = || Error::new("`task` is missing or empty", "Send `task`: an id that ralph_show lists.");
    Ok(OneTask { id: task_id(arguments)?.ok_or_else(missing)?, name: arguments.text("name")? })
}
