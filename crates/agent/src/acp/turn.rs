//! What an agent reports of one prompt, turned into steps and a reply.

use super::permission;
use crate::{AgentReply, Call, FailureKind, Rules, meter::Tokens, reading::OutputReader};
use agent_client_protocol::{
    Error, ErrorCode,
    v1::schema::{
        ContentBlock, MessageId, PromptResponse, RequestPermissionRequest, RequestPermissionResponse, SessionUpdate,
        StopReason, ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate,
    },
};
use ralph_exec::{Ended, Flow};
use serde_json::{Value, json};
use std::collections::VecDeque;

const MOST_TOOLS: usize = 100;

pub struct Turn<'a> {
    call: &'a Call,
    rules: &'a Rules,
    reading: OutputReader<'a>,
    /// The ways to log in that the agent offers.
    pub logins: Vec<String>,
    has_begun: bool,
    message: Option<MessageId>,
    /// The latest tool calls, and whether each has been reported. Some get their input only later.
    tools: VecDeque<(ToolCall, bool)>,
}

impl<'a> Turn<'a> {
    pub fn new(call: &'a Call, rules: &'a Rules, reading: OutputReader<'a>) -> Self {
        Self { call, rules, reading, logins: Vec::new(), has_begun: false, message: None, tools: VecDeque::new() }
    }

    /// The prompt is about to be sent.
    pub fn begin(&mut self) {
        self.has_begun = true;
    }

    pub fn is_over_budget(&self) -> bool {
        self.reading.flow() == Flow::Abort
    }

    pub fn update(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) if self.has_begun => {
                if std::mem::replace(&mut self.message, chunk.message_id) != self.message {
                    self.reading.end_message();
                }
                match chunk.content {
                    ContentBlock::Text(text) if !text.text.is_empty() => self.reading.delta(&text.text),
                    _ => {}
                }
            }
            SessionUpdate::ToolCall(tool) => _ = self.tool(tool.into(), false),
            SessionUpdate::ToolCallUpdate(update) => _ = self.tool(update, false),
            SessionUpdate::UsageUpdate(usage) => {
                let dollars = usage.cost.filter(|cost| cost.currency == "USD" && cost.amount >= 0.0);
                dollars.into_iter().for_each(|cost| self.reading.total_so_far(cost.amount));
            }
            _ => {}
        }
    }

    /// Takes in news of a tool call, and returns all that is known of it. It is reported when its input becomes known,
    /// and by its title if it begins before that.
    fn tool(&mut self, mut update: ToolCallUpdate, is_asking: bool) -> ToolCall {
        let (mut tool, mut is_reported) = self.take_tool(&update.tool_call_id);
        let had_input = input_of(&tool).is_some();
        update.fields.raw_output = None;
        tool.update(update.fields);
        let has_begun = is_asking || tool.status != ToolCallStatus::Pending;
        if !had_input && input_of(&tool).is_some() || !is_reported && has_begun {
            self.report(&tool);
            is_reported = true;
        }
        let known = tool.clone();
        tool.content.clear();
        self.tools.push_back((tool, is_reported));
        if self.tools.len() > MOST_TOOLS
            && let Some((oldest, false)) = self.tools.pop_front()
        {
            self.report(&oldest);
        }
        known
    }

    fn take_tool(&mut self, id: &ToolCallId) -> (ToolCall, bool) {
        let known = self.tools.iter().position(|(tool, _)| tool.tool_call_id == *id);
        known.and_then(|at| self.tools.remove(at)).unwrap_or_else(|| {
            self.reading.end_message();
            (ToolCall::new(id.clone(), ""), false)
        })
    }

    fn report(&mut self, tool: &ToolCall) {
        let name = tool.name.clone().unwrap_or_else(|| format!("{:?}", tool.kind).to_lowercase());
        self.reading.tool(&tool.tool_call_id.0, &name, input_of(tool).unwrap_or(&tool.title.as_str().into()));
    }

    pub fn decide(&mut self, request: RequestPermissionRequest) -> RequestPermissionResponse {
        let tool = self.tool(request.tool_call, true);
        let objection = permission::objection(&tool, self.call, self.rules);
        if let Some(reason) = &objection {
            self.reading.denied(&tool.tool_call_id.0, reason);
        }
        let allow = objection.is_none() && !self.is_over_budget();
        RequestPermissionResponse::new(permission::choose(&request.options, allow))
    }

    /// Takes in what the turn has used, if the agent's last `answer` says.
    pub fn count(&mut self, answer: Option<&PromptResponse>) {
        self.report_the_rest();
        if let Some((answer, usage)) = answer.and_then(|answer| Some((answer, answer.usage.as_ref()?))) {
            // Agents differ in whether their input includes what was cached, and agree on the total.
            let [cache_read, cache_write] =
                [usage.cached_read_tokens, usage.cached_write_tokens].map(|it| it.unwrap_or(0));
            let output = usage.output_tokens.saturating_add(usage.thought_tokens.unwrap_or(0));
            let input = usage.total_tokens.saturating_sub(output).max(usage.input_tokens);
            let tokens = Tokens { input, cache_read, cache_write, output };
            self.reading.total(tokens, answer.meta.as_ref().and_then(|meta| gemini_price(meta.get("quota")?, tokens)));
        }
    }

    pub fn end(&mut self, answer: &PromptResponse) {
        self.count(Some(answer));
        self.reading.progress();
        match answer.stop_reason {
            StopReason::EndTurn => {}
            StopReason::MaxTokens => self.reading.cut_off(),
            StopReason::MaxTurnRequests => {
                self.reading.fail_as(FailureKind::CutOff, "the agent reached its cap on turns")
            }
            StopReason::Refusal => self.reading.fail_as(FailureKind::Other, "the agent refused to go on"),
            _ => self.reading.fail_as(FailureKind::Other, "the agent broke off its turn"),
        }
        self.hold_to_budget();
        self.reading.finish();
    }

    /// The protocol does not make an agent say what it used, and a budget must not be spent blindly.
    fn hold_to_budget(&mut self) {
        let usage = self.reading.usage();
        if usage.tokens() == 0 && usage.cost_usd.is_none() && self.call.max_cost.is_some() {
            let cause = "it reports neither cost nor tokens, so --max-cost cannot be kept; use --max-time";
            self.reading.fail_as(FailureKind::Setup, cause);
        } else if usage.tokens() == 0 && self.call.max_tokens.is_some() {
            self.reading.steps.notice("the agent reported no tokens, so --max-tokens cannot count this call");
        }
    }

    /// The agent has answered a request with an error.
    pub fn refused(&mut self, error: &Error) {
        let detail = error.data.as_ref().map(|data| data.as_str().map_or_else(|| data.to_string(), String::from));
        let mut words = [Some(error.message.clone()), detail].into_iter().flatten().collect::<Vec<_>>().join(": ");
        // Some agents pass their provider's HTTP status on as the code.
        let status = u16::try_from(error.code.value()).ok().filter(|status| (400..600).contains(status));
        let kind = match self.reading.classify(&words, status) {
            FailureKind::Other | FailureKind::Setup if error.code == ErrorCode::AUTH_REQUIRED => FailureKind::Login,
            FailureKind::Other if !self.has_begun => FailureKind::Setup,
            kind => kind,
        };
        if kind == FailureKind::Login && !self.logins.is_empty() {
            words += &format!(" (run the agent by itself to log in; it offers: {})", self.logins.join(", "));
        }
        self.report_the_rest();
        self.reading.fail_as(kind, &words);
    }

    /// The program has ended with a request unanswered.
    pub fn abandoned(&mut self, ended: Ended, stderr: &str) {
        self.report_the_rest();
        stderr.lines().for_each(|line| self.reading.stderr(line, |_, _| {}));
        let words = format!("the agent {ended} before it answered: {stderr}");
        let words = words.trim_end_matches([':', ' ']);
        match (ended, self.reading.classify(stderr, None)) {
            (Ended::Exited(_) | Ended::Signalled(_), FailureKind::Other) if !self.has_begun => {
                self.reading.fail_as(FailureKind::Setup, &format!("{words}; does this command speak ACP?"))
            }
            (Ended::Exited(0), _) => self.reading.fail_as(FailureKind::Other, words),
            _ => {}
        }
    }

    fn report_the_rest(&mut self) {
        for (tool, _) in std::mem::take(&mut self.tools).iter().filter(|(_, is_reported)| !is_reported) {
            self.report(tool);
        }
    }

    pub fn reply(self, ended: Ended) -> AgentReply {
        self.reading.reply(ended)
    }
}

fn input_of(tool: &ToolCall) -> Option<&Value> {
    tool.raw_input.as_ref().filter(|input| **input != json!({}))
}

/// Gemini reports no cost, but names the models that served. Its cached tokens are counted for the first that fits them.
fn gemini_price(quota: &Value, all: Tokens) -> Option<f64> {
    let mut cached = all.cache_read;
    let price = |used: &Value| {
        let [input, output] = ["input_tokens", "output_tokens"].map(|key| used["token_count"][key].as_u64());
        let cache_read = if cached <= input? { std::mem::take(&mut cached) } else { 0 };
        Tokens { input: input?, cache_read, cache_write: 0, output: output? }
            .price_of_sum("google", used["model"].as_str()?)
    };
    quota["model_usage"].as_array().filter(|models| !models.is_empty())?.iter().map(price).sum()
}
