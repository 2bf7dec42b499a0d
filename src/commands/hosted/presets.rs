//! `/ralph-loop`, `/ralph-check` and the like: prompts that have the model set a usual kind of conditions.

use super::{
    arguments::Arguments,
    conditions::saved_checks,
    reply::{HostAction, HostReply},
    request::HostRequest,
};
use ralph_engine::{Error, Result, run::detect};
use serde_json::json;

const PRESET: &str = include_str!("texts/preset.md");
const CONFIGURE: &str = include_str!("texts/configure.md");
const CONDITIONS: [(&str, &str); 4] = [
    (
        "loop",
        "review, completion and mergeCondition: as the request calls for; only-edit and none unless it asks for more",
    ),
    ("check", "review: false, completion: only-edit, mergeCondition: none"),
    ("pr", "review: true, completion: draft-pr, mergeCondition: none"),
    ("delegate", "review: true, completion: pr, mergeCondition: comment-fixed"),
];

pub fn preset(request: &HostRequest, arguments: &Arguments) -> Result<HostReply> {
    let names = "loop, check, pr, delegate or configure";
    let (name, task) = (arguments.required("name", names)?, arguments.text("text")?);
    let root = &request.conversation.repo.root;
    let mut checks = request.reader.defaults()?.adding("check", saved_checks(root)).values("check").to_vec();
    if checks.is_empty() {
        let found = detect::checks(root, &request.here.env).into_iter();
        checks = found.filter(|check| check.missing.is_none()).map(|check| check.command).collect();
    }
    let listed = json!(checks).to_string();
    let (template, checks, usual) = match CONDITIONS.iter().find(|(preset, _)| *preset == name) {
        Some((_, conditions)) => (
            PRESET.replace("{conditions}", conditions),
            if checks.is_empty() { "the commands that lint and test this project" } else { &listed },
            "Carry on with the task of this conversation.",
        ),
        None if name == "configure" => (CONFIGURE.to_owned(), &*listed, ""),
        None => return Err(Error::new(format!("there is no preset called {name}"), format!("Send {names}."))),
    };
    let text = template.replacen("{checks}", checks, 1).replacen("{request}", task.as_deref().unwrap_or(usual), 1);
    Ok(HostReply { next: HostAction::Work, ..HostReply::said(text) })
}
