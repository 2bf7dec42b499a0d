//! `ralph mcp`: the tools over MCP on the standard streams. No other file of this crate knows the protocol.

use super::{
    arguments::Arguments,
    conditions,
    reply::HostReply,
    request::{HostRequest, ProgressSink},
    tools::{self, BYPASS, CONVERSATION},
};
use crate::{commands::Exit, config::Flags, host::Here, output};
use ralph_engine::{Control, Error, Outcome, Result};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ElicitationAction, Implementation,
        ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, ServerCapabilities,
        ServerConfig,
    },
    service::{ElicitationMode, RequestContext},
};
use serde_json::{Map, Value, json};
use std::{borrow::Cow, sync::Arc, time::Duration};
use tokio::{
    sync::{Mutex, RwLock, mpsc},
    task::JoinHandle,
};

const INSTRUCTIONS: &str = "Ralph proves that work is done. For work of three or more steps, call ralph_start, and \
    ralph_done after each iteration. To hold one task to checks, a review or a pull request, call set-ralph-loop \
    first. Give a long plan to ralph_run. After a restart, ralph_status says where to go on.";
/// Clients give up on a call that stays silent, and a check can be so for minutes.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// Codex gives up on a call after a minute or two, whatever progress it has been told of.
const CODEX_WAITS: Duration = Duration::from_secs(45);
const LOOK_EVERY: Duration = Duration::from_millis(100);

struct Server {
    here: Here,
    flags: Flags,
    reply_within: Option<Duration>,
    /// Calls that arrive together take their turns one after the other. One that outlasts its reply waits here.
    turns: Mutex<Option<(Asked, Work<HostReply>)>>,
    /// Each call's work holds this for reading, so that the server can wait for the last one to clean up.
    calls: Arc<RwLock<()>>,
}

/// A tool's name, its arguments and the conversation that called it.
type Asked = (String, Map<String, Value>, Option<String>);

/// A call's work, on a thread of its own.
struct Work<T> {
    control: Control,
    lines: mpsc::Receiver<String>,
    job: JoinHandle<Result<T>>,
}

impl<T> Work<T> {
    /// Waits for the result, and meanwhile passes progress on and a cancellation back.
    async fn follow(&mut self, context: &RequestContext<RoleServer>) -> Result<T> {
        let mut sent = 0.0;
        loop {
            let goes_on = !self.control.cancel().is_cancelled();
            let line = tokio::select! {
                biased;
                () = context.ct.cancelled(), if goes_on => { self.control.interrupt(Outcome::Interrupted); continue }
                Some(line) = self.lines.recv() => line,
                done = &mut self.job => return done.map_err(|error| Error::new(error.to_string(), "Call again to go on."))?,
                () = tokio::time::sleep(HEARTBEAT) => "still working".to_owned(),
            };
            if let Some(token) = context.meta.get_progress_token().filter(|_| !context.ct.is_cancelled()) {
                sent += 1.0;
                let note = context.peer.notify_progress(ProgressNotificationParam::new(token, sent).with_message(line));
                tokio::time::timeout(HEARTBEAT, note).await.ok();
            }
        }
    }
}

pub fn serve(here: &Here, flags: Flags, reply_within: Option<Duration>) -> Exit {
    here.catch_signals()?;
    let calls = Arc::new(RwLock::new(()));
    let server = Server { here: here.clone(), flags, reply_within, turns: Mutex::default(), calls: calls.clone() };
    let failed = |why: String| Error::new(why, "An MCP client should start `ralph mcp`; see `ralph hook install`.");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        let serving = async {
            let running = server.serve(rmcp::transport::stdio()).await.map_err(|error| failed(error.to_string()))?;
            running.waiting().await.map(|_| 0).map_err(|error| failed(error.to_string()))
        };
        let served = tokio::select! {
            served = serving => served,
            () = stopped(&here.control) => Ok(here.control.ending().outcome.exit_code()),
        };
        here.control.interrupt(Outcome::Terminated);
        drop(calls.write().await);
        served
    });
    // The thread that reads stdin would be waited for forever.
    runtime.shutdown_background();
    Ok(served?)
}

async fn stopped(control: &Control) {
    while !control.cancel().is_cancelled() {
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("ralph", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    /// Later versions do not let a server ask the user in the middle of a call.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::known_up_to(&ProtocolVersion::V_2025_11_25).into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_value(tools::all().into());
        tools.map(ListToolsResult::with_all_items).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let reply = self.answer(request, &context).await.unwrap_or_else(HostReply::from);
        let content = vec![ContentBlock::text(output::clean(&reply.text))];
        Ok(if reply.ok { CallToolResult::success(content) } else { CallToolResult::error(content) }.into())
    }
}

impl Server {
    async fn answer(&self, request: CallToolRequestParams, context: &RequestContext<RoleServer>) -> Result<HostReply> {
        let (tool, mut values) = (request.name, request.arguments.unwrap_or_default());
        let session = values.remove(CONVERSATION).and_then(|id| id.as_str().map(str::to_owned));
        let arguments = Arguments { values };
        if tool == BYPASS {
            let find = move |call: &HostRequest| conditions::to_bypass(&call.conversation, &arguments);
            let (open, reason) = self.start(context, session.clone(), find).await?.follow(context).await?;
            self.consent(context, &open.file.name, &reason).await?;
            let bypass = move |call: &HostRequest| conditions::bypass(&call.conversation.loops, &open, &reason);
            return self.start(context, session, bypass).await?.follow(context).await;
        }
        let is_codex = context.peer.peer_info().is_some_and(|peer| peer.client_info.name.starts_with("codex"));
        let wait = self.reply_within.or(is_codex.then_some(CODEX_WAITS)).filter(|wait| !wait.is_zero());
        let name = tool.to_string();
        let asked = (name.clone(), arguments.values.clone(), session.clone());
        let call = move |call: &HostRequest| tools::call(call, &tool, &arguments);
        if ["ralph_status", "ralph_show"].contains(&&*name) || name == "ralph_goal" && wait.is_none() {
            return self.start(context, session, call).await?.follow(context).await;
        }
        let mut unfinished = self.turns.lock().await;
        let is_earlier = unfinished.is_some();
        let (running, mut work) = match unfinished.take() {
            Some(earlier) => earlier,
            None => (asked.clone(), self.start(context, session, call).await?),
        };
        let Ok(reply) = tokio::time::timeout(wait.unwrap_or(Duration::MAX), work.follow(context)).await else {
            let reply =
                format!("{} is still running. Change no file, and make that call again for its result.", running.0);
            *unfinished = Some((running, work));
            return Ok(HostReply::said(reply));
        };
        if !is_earlier {
            return reply;
        }
        let skipped = if running == asked { String::new() } else { format!(" This call of {name} was not run.") };
        let note =
            format!("Here is the result of the earlier {}, for the files as they were then.{skipped}", running.0);
        Ok(reply.unwrap_or_else(HostReply::from).after(&note))
    }

    /// Starts blocking work, which ends with the server at the latest.
    async fn start<T: Send + 'static>(
        &self,
        context: &RequestContext<RoleServer>,
        session: Option<String>,
        work: impl FnOnce(&HostRequest) -> Result<T> + Send + 'static,
    ) -> Result<Work<T>> {
        if context.ct.is_cancelled() {
            return Err(Error::new("the call was cancelled", "Call again to go on."));
        }
        let (control, flags) = (Control::default(), self.flags.clone());
        let here = Here { control: control.clone(), ..self.here.clone() };
        let (send, lines) = mpsc::channel(256);
        // A client that reads slowly misses some lines, and holds nothing up.
        let progress: ProgressSink = Arc::new(move |line| drop(send.try_send(line.to_owned())));
        let (held, server, own) = (self.calls.clone().read_owned().await, self.here.control.clone(), control.clone());
        let job = tokio::task::spawn_blocking(move || {
            let _held = held;
            work(&HostRequest::new(&here, flags, session, progress)?)
        });
        let is_done = job.abort_handle();
        tokio::spawn(async move {
            while !is_done.is_finished() && !server.cancel().is_cancelled() {
                tokio::time::sleep(LOOK_EVERY).await;
            }
            own.interrupt(Outcome::Terminated);
        });
        Ok(Work { control, lines, job })
    }

    /// Asks the user directly, and not through the model, whether the conditions may be dropped.
    async fn consent(&self, context: &RequestContext<RoleServer>, name: &str, reason: &str) -> Result<()> {
        let unasked = || {
            Error::new(
                "the conditions stand: a bypass needs the user's consent, and the user could not be asked from here",
                format!("Tell the user why. If they agree, they run `ralph bypass {name}` in a terminal of their own."),
            )
        };
        if !context.peer.supported_elicitation_modes().contains(&ElicitationMode::Form) {
            return Err(unasked());
        }
        // A form with nothing to fill in is accepted unseen by some clients.
        let confirm = json!({"type": "boolean", "title": "Drop the conditions"});
        let message = format!("The agent asks to finish without meeting the conditions of {name}. It says: {reason}");
        let question = json!({
            "mode": "form",
            "message": output::clean(&message),
            "requestedSchema": {"type": "object", "properties": {"confirm": confirm}, "required": ["confirm"]},
        });
        let question = serde_json::from_value(question).map_err(|_| unasked())?;
        let answer = tokio::select! {
            answer = context.peer.create_elicitation(question) => answer.map_err(|_| unasked())?,
            () = context.ct.cancelled() => return Err(unasked()),
            () = stopped(&self.here.control) => return Err(unasked()),
        };
        match answer.action {
            ElicitationAction::Accept if answer.content.is_some_and(|form| form["confirm"] == true) => Ok(()),
            ElicitationAction::Cancel => Err(unasked()),
            _ => {
                Err(Error::new("the user did not agree to a bypass, so the conditions stand", "Go on until they hold."))
            }
        }
    }
}
