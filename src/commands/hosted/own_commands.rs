//! The tools that are Ralph's own commands: a goal, a detached run and the status.

use super::{arguments::Arguments, reply::HostReply, request::HostRequest};
use crate::{
    commands::status,
    config::Flags,
    detach::{Daemon, until_started},
    output,
};
use ralph_engine::{Error, Result, run::policy};
use ralph_exec::{Ended, Flow, Job, Lines, Place, Stream};
use std::collections::VecDeque;

/// How much of a goal's transcript explains a result that was not achieved.
const LAST_LINES: usize = 8;
const LONGEST_LINE: usize = 1 << 20;

pub fn goal(request: &HostRequest, arguments: &Arguments) -> Result<HostReply> {
    let goal = arguments.required("goal", "what the text must achieve")?;
    let flags = Flags::default()
        .adding("loop", arguments.number("loop")?.map(|rounds| rounds.to_string()))
        .adding("verify", arguments.text("verify")?)
        .adding("agent", arguments.text("agent")?);
    // The goal runs in a process of its own, since it writes to the streams that the host listens on.
    let words = ["goal", "-"].map(str::to_owned).into_iter().chain(flags.over(request.reader.given.clone()).words());
    let place =
        Place { cancel: request.here.control.cancel(), ..Place::new(&request.here.dir, request.here.env.clone()) };
    let job = Job { stdin: goal.into_bytes(), ..Job::new(std::env::current_exe()?, words, &place) };
    let (mut result, mut lines, mut last) = (Vec::new(), Lines::new(LONGEST_LINE), VecDeque::new());
    let mut hear = |line: &str| {
        let line = output::one_line(line, 1000);
        if !line.is_empty() {
            (request.progress)(&line);
            last.push_back(line);
            last.drain(..last.len().saturating_sub(LAST_LINES));
        }
    };
    let ended = job.run(&mut |stream, bytes| {
        match stream {
            Stream::Stdout => result.extend_from_slice(bytes),
            Stream::Stderr => lines.push(bytes, &mut hear),
        }
        Flow::Continue
    })?;
    lines.finish(&mut hear);
    let (result, last) = (String::from_utf8_lossy(&result), Vec::from(last).join("\n"));
    match ended {
        Ended::Exited(0) => Ok(HostReply::said(result.trim_end())),
        Ended::Exited(1 | 3) if !result.trim().is_empty() => Ok(HostReply::said(format!(
            "The goal was NOT achieved.\n{last}\n\nThe best result:\n{}",
            result.trim_end()
        ))),
        _ => Err(Error::new(format!("there is no result: `ralph goal` {ended}"), last)),
    }
}

pub fn detached_run(request: &HostRequest, arguments: &Arguments) -> Result<HostReply> {
    let mut flags = Flags::default()
        .adding("name", arguments.text("name")?)
        .adding("agent", arguments.text("agent")?)
        .adding("max-iterations", arguments.number("maxIterations")?.map(|most| most.to_string()));
    if arguments.switch("worktree")? {
        flags = flags.switched_on("worktree");
    }
    // The plan is given as an absolute path, so that it is taken neither for a flag nor for the name of a task file to write.
    let plan = arguments.text("plan")?.map(|plan| request.here.dir.join(plan).to_string_lossy().into_owned());
    let words = ["start".to_owned()].into_iter().chain(flags.over(request.reader.given.clone()).words()).chain(plan);
    let mut said = Vec::new();
    let daemon =
        until_started(&request.here, &request.conversation.loops.store, words.map(Into::into), &mut |_, line| {
            let line = output::clean(line);
            (request.progress)(&line);
            said.push(line);
        });
    Ok(HostReply {
        ok: matches!(
            daemon.map_err(|ending| Error::new(ending.reason, ending.hint))?,
            Daemon::Started | Daemon::Exited(0)
        ),
        ..HostReply::said(said.join("\n"))
    })
}

/// This only reads. A turn could switch the branch or carry on with a merge.
pub fn status(request: &HostRequest, arguments: &Arguments) -> Result<HostReply> {
    crate::catch_up::with_git(&request.here);
    let name = arguments.text("name")?;
    let mut lines: Vec<String> =
        status::lines(&request.here, name.as_deref())?.into_iter().map(|(_, line)| line).collect();
    let active = request.conversation.active()?;
    if let Some(hosted) = active.filter(|hosted| name.is_none_or(|name| name == hosted.file.name)) {
        let (name, plan) = (&hosted.file.name, hosted.file.task_file.display());
        lines.push(format!("\nYou host the loop {name}. Read {plan}, do its next item, and call ralph_done."));
        let next = hosted.known.as_ref().and_then(|known| policy::ready(&known.state.board).first().copied());
        lines.extend(next.map(|card| format!("Now: {}", output::one_line(&card.task.title, 500))));
    }
    Ok(HostReply::said(lines.join("\n")))
}
