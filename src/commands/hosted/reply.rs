//! What a host is told.

use super::unproven;
use crate::{output, view};
use ralph_engine::{
    Ending, Error, Outcome,
    hosted::{EndReason, HostedLoop, Standing, Turn, TurnTaken},
    text,
};
use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Default, Serialize)]
#[serde(tag = "type", rename = "reply")]
pub struct HostReply {
    pub ok: bool,
    pub text: String,
    pub next: HostAction,
    #[serde(rename = "loop")]
    pub about: Option<Summary>,
    /// Another loop, which ended on the way to this reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loops: Option<Vec<Summary>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<Value>>,
    /// A question for the user. Nothing was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirm: Option<String>,
}

/// What the host should have its model do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum HostAction {
    /// The model should go on with the text.
    Work,
    End,
    /// The model may stop, though its task is still open.
    Release,
    #[default]
    None,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub name: String,
    pub iteration: u32,
    pub max_iterations: u32,
    pub status: Standing,
    pub conditions: bool,
    pub tasks_done: usize,
    pub tasks_total: usize,
    pub tasks_unproven: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_reason: Option<EndReason>,
}

impl HostReply {
    pub fn said(text: impl Into<String>) -> Self {
        Self { ok: true, text: text.into(), ..Self::default() }
    }

    pub fn on(about: Summary, next: HostAction, text: impl Into<String>) -> Self {
        Self { about: Some(about), next, ..Self::said(text) }
    }

    /// Puts a paragraph before the text.
    pub fn after(self, first: &str) -> Self {
        Self { text: format!("{first}\n\n{}", self.text), ..self }
    }
}

impl From<Error> for HostReply {
    fn from(error: Error) -> Self {
        Self { text: format!("{}\n{}", error.cause, error.hint).trim_end().to_owned(), ..Self::default() }
    }
}

impl From<TurnTaken> for HostReply {
    fn from(TurnTaken { turn, hosted, paused }: TurnTaken) -> Self {
        let about = Summary::of(&hosted);
        let reply = match turn {
            Turn::Work { prompt, .. } => Self::on(about, HostAction::Work, prompt),
            Turn::LetGo { prompt } => Self::on(about, HostAction::Release, prompt),
            Turn::Ended(ending) if hosted.is_active() => {
                let open = format!("{} The loop {} is still open: try again.", ending.hint, about.name);
                Self { about: Some(about), ..Error::new(ending.reason, open.trim_start()).into() }
            }
            Turn::Ended(ending) => Self::on(about, HostAction::End, closing(&hosted, &ending)),
        };
        paused.iter().fold(reply, |reply, other| {
            reply.after(&format!("The loop {other} is paused meanwhile; `ralph resume {other}` goes back to it."))
        })
    }
}

fn closing(hosted: &HostedLoop, ending: &Ending) -> String {
    let (about, name) = (Summary::of(hosted), output::quoted(&hosted.file.name));
    let mut lines = vec![match ending.outcome {
        Outcome::Completed if about.conditions && about.tasks_unproven > 0 => {
            "The task is closed but unproven, since its conditions had no gate.".to_owned()
        }
        Outcome::Completed if about.conditions => "The conditions hold, and the task is complete.".to_owned(),
        Outcome::Completed => format!("The loop {name} is complete: {}.", ending.reason),
        _ => format!("The loop {name} has ended and is not done: {}.", ending.reason),
    }];
    if !about.conditions {
        lines.push(format!("{} of {} done.", about.tasks_done, text::count(about.tasks_total, "item")));
    }
    if let Some(known) = &hosted.known {
        let standing = [unproven::lines(&known.state), view::summary::needs(&known.state)].into_iter().flatten();
        lines.extend(standing.chain(view::delivery::standing(&known.state)).map(|(_, line)| line));
    }
    lines.extend(Some(ending.hint.clone()).filter(|hint| !hint.is_empty()));
    if ending.outcome != Outcome::Completed {
        let more = if ending.outcome == Outcome::LimitReached { " --max-iterations N" } else { "" };
        lines.push(format!(
            "Stop here and tell the user what is left. They can go on with `ralph resume {name}{more}`."
        ));
    }
    lines.join("\n")
}

impl Summary {
    pub fn of(hosted: &HostedLoop) -> Self {
        let (file, (tasks_done, tasks_total)) = (&hosted.file, hosted.progress());
        Self {
            name: file.name.clone(),
            iteration: file.iteration,
            max_iterations: file.max_iterations,
            status: hosted.standing(),
            conditions: file.conditions,
            tasks_done,
            tasks_total,
            tasks_unproven: file.unproven.len(),
            end_reason: hosted.end_reason(),
        }
    }

    pub fn row(&self) -> String {
        let Self { name, iteration, tasks_done, tasks_total, .. } = self;
        let most = if self.max_iterations > 0 { format!("/{}", self.max_iterations) } else { String::new() };
        let unproven =
            if self.tasks_unproven > 0 { format!(" ({} unproven)", self.tasks_unproven) } else { String::new() };
        format!(
            "{name}  {}  {tasks_done}/{tasks_total} done{unproven}, iteration {iteration}{most}",
            self.status.word()
        )
    }
}
