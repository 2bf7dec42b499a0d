//! The protocol's messages, over the standard streams of a supervised program.
//!
//! The crate's own connection is asynchronous and queues without bound, so only its messages are used.

use super::turn::Turn;
use crate::Call;
use agent_client_protocol::{
    Error, JsonRpcMessage, JsonRpcRequest, JsonRpcResponse,
    v1::schema::{
        CancelNotification, PromptResponse, RequestPermissionOutcome, RequestPermissionRequest,
        RequestPermissionResponse, SessionId, SessionNotification,
    },
};
use ralph_exec::{Dialogue, Ended, Job, Transcript};
use serde::Serialize;
use serde_json::{Value, json};
use std::time::{Duration, Instant};

/// How often a wait looks at the clock and at cancellation.
const TICK: Duration = Duration::from_millis(50);
/// How long an agent gets to answer a prompt that was cancelled.
const GRACE: Duration = Duration::from_secs(1);

/// Why a request has no answer to go on with.
pub enum Stopped {
    Refused(Error),
    /// The program has ended, with these last words.
    Gone(Ended, String),
    /// By a limit of the call's, or by the user.
    Interrupted(Ended),
}

pub struct Connection<'a> {
    call: &'a Call,
    dialogue: Dialogue,
    transcript: Transcript,
    last_id: u64,
    began: Instant,
    last_heard: Instant,
    cancelled: Option<Instant>,
}

impl<'a> Connection<'a> {
    /// The call's limits are kept here and not by the job, so that the agent can be told of them before it is ended.
    pub fn start(mut job: Job, call: &'a Call) -> Result<Self, ralph_exec::Error> {
        (job.timeout, job.idle_timeout, job.place.cancel) = Default::default();
        let (transcript, now) = (Transcript::new(call.transcript.as_deref(), &call.place.secrets), Instant::now());
        let dialogue = Dialogue::start(job)?;
        Ok(Self { call, dialogue, transcript, last_id: 0, began: now, last_heard: now, cancelled: None })
    }

    /// Sends a request, and has `turn` take in all that comes before its answer.
    pub fn request<R: JsonRpcRequest + Serialize>(
        &mut self,
        request: R,
        turn: &mut Turn,
    ) -> Result<R::Response, Stopped> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": request.method(), "params": request}));
        R::Response::from_json(request.method(), self.result(turn)?).map_err(Stopped::Refused)
    }

    /// Cancels the prompt, whose answer is where most agents say what they have used.
    pub fn cancel(&mut self, session: SessionId, turn: &mut Turn) -> Option<PromptResponse> {
        let cancel = CancelNotification::new(session);
        self.send(json!({"method": cancel.method(), "params": cancel}));
        self.cancelled = Some(Instant::now());
        serde_json::from_value(self.result(turn).ok()?).ok()
    }

    /// Waits for the answer to the latest request.
    fn result(&mut self, turn: &mut Turn) -> Result<Value, Stopped> {
        loop {
            self.interruption(turn).map_or(Ok(()), |ended| Err(Stopped::Interrupted(ended)))?;
            let Some(mut message) = self.hear()? else { continue };
            let (id, params) = (message["id"].take(), message["params"].take());
            match (message["method"].as_str(), message.get("error").filter(|error| !error.is_null())) {
                (Some(method), _) if id.is_null() => notify(method, params, turn),
                (Some(method), _) => self.answer(id, method, &params, turn),
                (None, _) if id != self.last_id => {}
                (None, Some(error)) => {
                    let unreadable = |_| Error::internal_error().data(error.clone());
                    return Err(Stopped::Refused(serde_json::from_value(error.clone()).unwrap_or_else(unreadable)));
                }
                (None, None) => return Ok(message["result"].take()),
            }
        }
    }

    fn interruption(&self, turn: &Turn) -> Option<Ended> {
        let is_past = |since: Instant, limit: Option<Duration>| limit.is_some_and(|limit| since.elapsed() >= limit);
        match self.cancelled {
            Some(cancelled) => is_past(cancelled, Some(GRACE)).then_some(Ended::Stopped),
            None if self.call.place.cancel.is_cancelled() => Some(Ended::Cancelled),
            None if is_past(self.began, self.call.timeout) => Some(Ended::TimedOut),
            None if is_past(self.last_heard, self.call.idle_timeout) => Some(Ended::Idle),
            None => turn.is_over_budget().then_some(Ended::Stopped),
        }
    }

    /// The next message, if one comes soon. Some agents also log to stdout.
    fn hear(&mut self) -> Result<Option<Value>, Stopped> {
        match self.dialogue.hear(TICK) {
            Ok(None) => Ok(None),
            Ok(Some(line)) => {
                self.last_heard = Instant::now();
                self.transcript.write(format!("{line}\n").as_bytes());
                Ok(serde_json::from_str(&line).ok().filter(Value::is_object))
            }
            Err(words) => {
                self.transcript.write(format!("[the agent {words}]\n").as_bytes());
                let (ended, stderr) = self.dialogue.ending().unwrap_or((Ended::Exited(127), words));
                Err(Stopped::Gone(ended, stderr))
            }
        }
    }

    fn answer(&mut self, id: Value, method: &str, params: &Value, turn: &mut Turn) {
        let answer = RequestPermissionRequest::parse_message(method, params).map(|request| match self.cancelled {
            Some(_) => RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled),
            None => turn.decide(request),
        });
        self.send(match answer {
            Ok(answer) => json!({"id": id, "result": answer}),
            Err(error) => json!({"id": id, "error": error}),
        });
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.dialogue.say(&message.to_string());
    }
}

/// A notification that cannot be read is ignored, as the protocol asks.
fn notify(method: &str, mut params: Value, turn: &mut Turn) {
    // Claude's adapter sends a null here beside its cost, which would be lost with it.
    if let Some(used) = params.pointer_mut("/update/used").filter(|used| used.is_null()) {
        *used = json!(0);
    }
    if let Ok(notification) = SessionNotification::parse_message(method, &params) {
        turn.update(notification.update);
    }
}
