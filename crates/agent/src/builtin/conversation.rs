//! The built-in agent's loop: ask the model, run the tools that it calls, and ask again.

use super::{
    endpoint::Endpoint,
    request::Connection,
    tools::{Refusal, Toolbox},
};
use crate::{
    AgentReply, AgentStep, Call, Failure, FailureKind,
    meter::{Meter, Tokens},
    reply::Message,
    steps::StepReporter,
};
use genai::chat::{ChatRequest, StopReason, StreamEnd, ToolCall, ToolResponse};
use ralph_exec::Transcript;
use std::time::Duration;

const MOST_TURNS: usize = 200;
/// The waits before a request is sent again, in seconds, unless the server names one.
const WAITS: [u64; 4] = [1, 2, 4, 8];
const LONGEST_WAIT: u64 = 60;
const TOOL_INSTRUCTIONS: &str = include_str!("tools.md");

struct Conversation<'a> {
    endpoint: &'a Endpoint,
    call: &'a Call,
    toolbox: &'a Toolbox<'a>,
    connection: Connection<'a>,
    steps: StepReporter<'a>,
    transcript: Transcript,
    meter: Meter<'a>,
    /// What the model said in its latest turn.
    said: Message,
}

/// Runs one conversation until the model calls no more tools, or until the first failure.
pub fn run(endpoint: &Endpoint, call: &Call, toolbox: &Toolbox, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
    let connection = match Connection::new(endpoint, call) {
        Ok(connection) => connection,
        Err(failure) => return AgentReply::failed(failure),
    };
    let mut conversation = Conversation {
        endpoint,
        call,
        toolbox,
        connection,
        steps: StepReporter::new(on_step),
        transcript: Transcript::new(call.transcript.as_deref(), &call.place.secrets),
        meter: Meter::new(endpoint.own_price.as_ref()),
        said: Message::default(),
    };
    let failure = conversation.run().err();
    if let Some(failure) = &failure {
        conversation.transcript.write(format!("[failed] {}\n", failure.message).as_bytes());
    }
    AgentReply::new(&conversation.said, conversation.meter.usage(), failure)
}

impl Conversation<'_> {
    fn run(&mut self) -> Result<(), Failure> {
        let mut request = self.opening();
        for _ in 0..MOST_TURNS {
            let end = self.ask(&request)?;
            self.count(&end);
            stopped_early(&end)?;
            let Some(message) = end.into_assistant_message_for_tool_use() else { return Ok(()) };
            let results = message.content.tool_calls().into_iter().map(|tool| self.use_tool(tool));
            let results = results.collect::<Result<Vec<_>, _>>()?;
            request = request.append_message(message).append_message(results);
            // The budget is checked after the tools have run, because the reply that asked for them is already paid
            // for.
            self.meter.overspent(self.call).map_or(Ok(()), Err)?;
        }
        Err(Failure::new(
            FailureKind::CutOff,
            format!("the agent was still working after {MOST_TURNS} turns; split the task"),
        ))
    }

    fn opening(&self) -> ChatRequest {
        let mut request = ChatRequest::from_user(self.call.prompt.as_str());
        let tools = self.toolbox.definitions();
        request.system = self.call.system.clone();
        if !tools.is_empty() {
            let own = request.system.map(|system| format!("\n{system}")).unwrap_or_default();
            request.system = Some(format!("{TOOL_INSTRUCTIONS}{own}"));
            request.tools = Some(tools);
        }
        request
    }

    /// Long waits are the caller's job. A request is still retried for a few seconds, because giving up would lose the
    /// conversation that has been paid for.
    fn ask(&mut self, request: &ChatRequest) -> Result<StreamEnd, Failure> {
        let mut waits = WAITS.into_iter().filter(|_| request.messages.len() > 1);
        loop {
            self.said = Message::default();
            let answer = self.connection.send(request, &mut |text| {
                self.said.push(text.as_bytes());
                self.transcript.write(text.as_bytes());
                self.steps.text(text);
            });
            self.steps.end_message();
            self.transcript.write(b"\n");
            let Err(Failure { kind: FailureKind::Transient { retry_after_secs }, message }) = &answer else {
                return answer;
            };
            let wait = waits.next().map(|usual| retry_after_secs.unwrap_or(usual)).filter(|wait| *wait <= LONGEST_WAIT);
            let Some(wait) = wait
                .map(Duration::from_secs)
                .filter(|wait| self.connection.time_left().is_none_or(|left| *wait < left))
            else {
                return answer;
            };
            self.steps.notice(&format!("trying again in {} s: {message}", wait.as_secs()));
            self.call.place.cancel.sleep(wait);
        }
    }

    fn count(&mut self, end: &StreamEnd) {
        let usage = end.captured_usage.clone().unwrap_or_default();
        let cache = usage.prompt_tokens_details.unwrap_or_default();
        let count = |tokens: Option<i32>| tokens.and_then(|tokens| u64::try_from(tokens).ok()).unwrap_or(0);
        let tokens = Tokens {
            input: count(usage.prompt_tokens),
            cache_read: count(cache.cached_tokens),
            cache_write: count(cache.cache_creation_tokens),
            output: count(usage.completion_tokens),
        };
        self.meter.add(tokens, self.endpoint.price(tokens));
        self.steps.usage(self.meter.usage());
    }

    fn use_tool(&mut self, tool: &ToolCall) -> Result<ToolResponse, Failure> {
        self.connection.check(Duration::ZERO)?;
        let (name, input) = (&tool.fn_name, &tool.fn_arguments);
        self.steps.tool(name, input);
        let result = match self.toolbox.run(name, input, self.connection.time_left()) {
            Ok(output) => output,
            Err(Refusal::Failed(why)) => format!("Error: {why}"),
            Err(Refusal::Denied(why)) => {
                self.steps.denied(name, input, &why);
                format!("Denied: {why}. Do not look for a way around it.")
            }
        };
        let result = self.call.place.secrets.mask(&result);
        self.transcript.write(format!("[{name}] {input}\n{result}\n").as_bytes());
        Ok(ToolResponse::from_tool_call(tool, result))
    }
}

fn stopped_early(end: &StreamEnd) -> Result<(), Failure> {
    match &end.captured_stop_reason {
        Some(StopReason::MaxTokens(reason)) if reason.starts_with("model_") => {
            Err(Failure::new(FailureKind::ContextFull, "the conversation filled the model's context"))
        }
        Some(StopReason::MaxTokens(_)) => Err(Failure::cut_off()),
        Some(StopReason::ContentFilter(reason)) => {
            Err(Failure::new(FailureKind::Other, format!("the provider withheld the reply ({reason})")))
        }
        Some(StopReason::Other(reason))
            if matches!(reason.as_str(), "error" | "failed" | "MALFORMED_FUNCTION_CALL") =>
        {
            Err(Failure::new(FailureKind::Other, format!("the model stopped with {reason}")))
        }
        _ => Ok(()),
    }
}
