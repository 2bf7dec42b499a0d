//! One streamed request, under a call's time limits.

use super::{endpoint::Endpoint, errors};
use crate::{Call, Failure, FailureKind, classify};
use futures_util::StreamExt;
use genai::{
    Client,
    adapter::AdapterKind,
    chat::{CacheControl, ChatOptions, ChatRequest, ChatStreamEvent, JsonSpec, StreamEnd},
};
use ralph_exec::Ended;
use serde_json::{Map, json};
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};

/// The largest reply. No model writes this much at once, and the limit keeps a faulty server from filling the memory.
const STREAM_LIMIT: usize = 4 << 20;
/// How often a wait looks at the clock and at cancellation.
const TICK: Duration = Duration::from_millis(50);

pub struct Connection<'a> {
    endpoint: &'a Endpoint,
    call: &'a Call,
    client: Client,
    /// This is an `Option` only so that `drop` can take it.
    runtime: Option<Runtime>,
    started: Instant,
}

impl<'a> Connection<'a> {
    pub fn new(endpoint: &'a Endpoint, call: &'a Call) -> Result<Self, Failure> {
        let setup = |why: String| Failure::new(FailureKind::Setup, format!("no HTTP client could be made: {why}"));
        let runtime = Builder::new_current_thread().enable_all().build().map_err(|error| setup(error.to_string()))?;
        let client = Client::new().map_err(|error| setup(error.to_string()))?;
        Ok(Self { endpoint, call, client, runtime: Some(runtime), started: Instant::now() })
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.call.timeout.map(|timeout| timeout.saturating_sub(self.started.elapsed()))
    }

    /// Fails if the call must end now. `silence` is how long the server has sent nothing.
    pub fn check(&self, silence: Duration) -> Result<(), Failure> {
        let ended = match () {
            () if self.call.place.cancel.is_cancelled() => Ended::Cancelled,
            () if self.time_left() == Some(Duration::ZERO) => Ended::TimedOut,
            () if self.call.idle_timeout.is_some_and(|idle| silence >= idle) => Ended::Idle,
            () => return Ok(()),
        };
        Failure::interruption(ended).map_or(Ok(()), Err)
    }

    /// Sends the conversation, and hands over the reply's text as it arrives.
    pub fn send(&self, request: &ChatRequest, on_text: &mut dyn FnMut(&str)) -> Result<StreamEnd, Failure> {
        let runtime = self.runtime.as_ref().ok_or_else(|| self.cut_short())?;
        runtime.block_on(self.stream(request.clone(), on_text))
    }

    async fn stream(&self, mut request: ChatRequest, on_text: &mut dyn FnMut(&str)) -> Result<StreamEnd, Failure> {
        let failure = |error| errors::failure(&error, &self.endpoint.host(), &classify::now(&self.call.place.env));
        let options = self.options(&mut request);
        let response = self.client.exec_chat_stream(self.endpoint.target(), request, Some(&options));
        let mut stream = response.await.map_err(failure)?.stream;
        let (mut heard, mut received) = (Instant::now(), 0);
        loop {
            self.check(heard.elapsed())?;
            let Ok(event) = tokio::time::timeout(TICK, stream.next()).await else { continue };
            heard = Instant::now();
            let mut arguments = 0;
            match event.transpose().map_err(failure)? {
                Some(ChatStreamEvent::End(end)) if end.captured_stop_reason.is_some() => return Ok(end),
                Some(ChatStreamEvent::End(_)) | None => return Err(self.cut_short()),
                Some(ChatStreamEvent::Chunk(chunk)) => {
                    received += chunk.content.len();
                    on_text(&chunk.content);
                }
                Some(ChatStreamEvent::ReasoningChunk(chunk)) => received += chunk.content.len(),
                // Each chunk of a tool call repeats all of the arguments so far.
                Some(ChatStreamEvent::ToolCallChunk(chunk)) => {
                    arguments = chunk.tool_call.fn_arguments.as_str().map_or(0, str::len)
                }
                Some(_) => {}
            }
            if received + arguments > STREAM_LIMIT {
                return Err(Failure::new(FailureKind::CutOff, "the reply grew past 4 MB"));
            }
        }
    }

    fn options(&self, request: &mut ChatRequest) -> ChatOptions {
        let has_tools = request.tools.is_some();
        // Anthropic caches only when asked, and every turn sends the whole conversation again.
        if has_tools
            && self.endpoint.adapter == AdapterKind::Anthropic
            && let Some(last) = request.messages.pop()
        {
            request.messages.push(last.with_options(CacheControl::Ephemeral));
        }
        let mut options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_reasoning_content(self.endpoint.keeps_reasoning())
            .with_capture_tool_calls(true);
        // The calls of one role begin with the same instructions.
        options.prompt_cache_key = self.endpoint.takes_cache_key().then(|| format!("ralph-{}", self.call.role));
        let mut body = Map::from_iter(self.endpoint.misread_name().map(|name| ("model".into(), name.into())));
        if self.endpoint.adapter == AdapterKind::OpenAIResp && self.endpoint.keeps_reasoning() {
            // Genai would ask for a summary, which nobody reads and only a verified organisation may have.
            body.insert("reasoning".into(), json!({}));
        }
        options.extra_body = (!body.is_empty()).then(|| body.into());
        match &self.call.schema {
            // Small models need the schema to keep to a format. The large providers do not get it, because each refuses
            // a different part of JSON Schema.
            Some(schema) if self.endpoint.is_ollama() && !has_tools => {
                options.with_response_format(JsonSpec::new("reply", schema.clone()))
            }
            _ => options,
        }
    }

    fn cut_short(&self) -> Failure {
        let message = format!("the stream from {} ended before the reply did", self.endpoint.host());
        Failure::new(FailureKind::Transient { retry_after_secs: None }, message)
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        // A name lookup that hangs must not hold the call up.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
