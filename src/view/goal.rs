//! A goal as it happens. All of it goes to stderr, since stdout is for the result.

use super::{Line, lines, markdown::Markdown, summary};
use crate::{
    host::Here,
    output::{
        self,
        Tone::{Bad, Faint, Good, Plain, Strong, Warning},
        one_line, quoted,
    },
};
use ralph_agent::Role;
use ralph_engine::{
    Decision, Ending, Entry, Event, Outcome, State, View,
    goal::{CandidateId, GoalEvent, GoalSettings, PromptsFrom, Round},
    text,
};
use std::{
    collections::BTreeMap,
    io::{self, Write},
    sync::{Arc, Mutex, PoisonError},
};

pub fn live(here: &Here, json: bool) -> View {
    let (control, daemon) = (here.control.clone(), here.daemon);
    if json {
        here.stop_when_unread(std::io::stdout())
    } else {
        here.stop_when_unread(std::io::stderr())
    }
    let renderers: Mutex<BTreeMap<(Role, Option<String>), Markdown>> = Mutex::default();
    Arc::new(move |entry: &Entry, state: &State| {
        let mut renderers = renderers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Event::CallStarted { role, .. } = entry.event {
            renderers.remove(&(role, None));
        }
        let heard = match &entry.event {
            Event::AgentText { role, text, lane } => {
                let margin = lane.as_ref().map_or("  │".to_owned(), |lane| format!("  {lane} {role} │"));
                if !matches!(role, Role::Generator | Role::Critic | Role::Verifier) {
                    output::tell(Faint, &format!("{margin} {text}"))
                } else if console::colors_enabled_stderr() {
                    let line = renderers.entry((*role, lane.clone())).or_default().render(text);
                    writeln!(io::stderr(), "{} {line}", console::style(output::clean(&margin)).for_stderr().dim())
                        .is_ok()
                } else {
                    output::tell(Plain, &format!("{margin} {text}"))
                }
            }
            _ => of(entry, state).iter().all(|(tone, line)| output::tell(*tone, line)),
        };
        // `ralph watch` resumes a goal detached, and waits for this.
        if daemon && matches!(entry.event, Event::LoopStarted(_)) {
            output::raw(crate::detach::STARTED);
        }
        if !heard || (json && !output::json(entry)) {
            control.interrupt(Outcome::Terminated);
        }
    })
}

pub fn of(entry: &Entry, state: &State) -> Vec<Line> {
    let is_parallel = state.settings().goal.as_ref().is_some_and(GoalSettings::is_parallel);
    match &entry.event {
        // Calls that run side by side name themselves on each line.
        Event::CallStarted { role: Role::Generator | Role::Critic | Role::Judge, .. } if is_parallel => Vec::new(),
        Event::CallStarted { role, .. } => vec![(Strong, format!("  {role}"))],
        Event::LoopFinished { ending, .. } => {
            let mut lines = vec![(Plain, String::new())];
            lines.extend(costs(state).into_iter().map(|(role, cost)| (Faint, format!("  {role:<12}{cost}"))));
            // The command reports an error itself.
            if ending.outcome != Outcome::CannotRun {
                lines.extend((!ending.hint.is_empty()).then(|| (Plain, ending.hint.clone())));
                lines.push((Faint, format!("Next: {}", next_command(state))));
                lines.push(last_word(ending));
            }
            lines
        }
        Event::Goal(event) => progress(event, state, is_parallel),
        _ => lines::of(entry, state),
    }
}

fn progress(event: &GoalEvent, state: &State, is_parallel: bool) -> Vec<Line> {
    let about = |id: &CandidateId| if is_parallel { format!("{id}: ") } else { String::new() };
    let line = match event {
        GoalEvent::Assessed { achievable: true, reason } => (Plain, format!("  feasible: {}", one_line(reason, 300))),
        GoalEvent::Prompted { prompts, from } => (Plain, format!("  domain: {} ({})", prompts.domain, origin(*from))),
        GoalEvent::Split { parts } => {
            return parts.iter().map(|p| (Plain, format!("  part {}: {}", p.id, one_line(&p.goal, 200)))).collect();
        }
        GoalEvent::RoundStarted(round) => {
            let lines = [(Plain, String::new()), (Strong, heading(round, state))].into_iter();
            return lines.chain(course(round, state).map(|course| (Plain, format!("  {course}")))).collect();
        }
        GoalEvent::Lost { candidate, reason } => (Bad, format!("  ✗ {}no result: {reason}", about(candidate))),
        GoalEvent::Checked { candidate, checked } if checked.failed.is_some() => {
            let output = checked.output.lines().map(|line| (Faint, format!("    {}", output::shorten(line, 400))));
            return [(Bad, format!("  ✗ {}{}", about(candidate), checked.summary))].into_iter().chain(output).collect();
        }
        GoalEvent::Checked { candidate, checked } if !checked.summary.is_empty() => {
            (Good, format!("  ✓ {}{}", about(candidate), checked.summary))
        }
        GoalEvent::Judged { candidate, .. } => {
            let (passes, ruling) = ruling(candidate, state);
            let (tone, mark) = if passes { (Good, '✓') } else { (Bad, '✗') };
            (tone, format!("  {mark} {}{ruling}", about(candidate)))
        }
        _ => return aside(event).map(|aside| (Warning, format!("  {}", one_line(&aside, 600)))).into_iter().collect(),
    };
    vec![line]
}

/// An event that is not one of a round's usual ones, in a line.
pub fn aside(event: &GoalEvent) -> Option<String> {
    Some(match event {
        GoalEvent::ReplyRefused { role, problem, .. } => format!("the {role} is asked again: {problem}"),
        GoalEvent::VerifierTrusted { consent: None } => {
            "the verifier is trusted: it rejected an empty and a wrong candidate".to_owned()
        }
        GoalEvent::VerifierTrusted { consent: Some(reason) } => {
            format!("the verifier is patched, with the judge's consent: {reason}")
        }
        GoalEvent::VerifierRefused { reason } => format!("that verifier is not trusted: {reason}"),
        GoalEvent::ToolRequested { name, reason, .. } => {
            format!("the generator requested the tool {name}{}{reason}", if reason.is_empty() { "" } else { ": " })
        }
        GoalEvent::ToolGranted { name, by } => format!("the tool {name} is granted, by {by}"),
        GoalEvent::ToolRefused { name, reason } => format!("the tool {name} is refused: {reason}"),
        _ => return None,
    })
}

pub fn origin(from: PromptsFrom) -> &'static str {
    match from {
        PromptsFrom::Model => "prompts written for this goal",
        PromptsFrom::Memory => "prompts reused from memory",
        PromptsFrom::BuiltIn => "built-in prompts, since the reply was unusable",
    }
}

pub fn heading(round: &Round, state: &State) -> String {
    let most = state.settings().goal.as_ref().map_or(0, |goal| goal.rounds);
    let of = match &round.part {
        Some(part) => format!(", part {part}"),
        None if state.goal.parts().is_empty() => String::new(),
        None => ", the whole".to_owned(),
    };
    format!("Round {} of {most}{of}", round.round)
}

/// Where a round starts from, unless that is simply the one result before it.
pub fn course(round: &Round, state: &State) -> Option<String> {
    let mut parents: Vec<String> = round.parents.iter().flatten().map(ToString::to_string).collect();
    parents.sort();
    parents.dedup();
    let is_beam = state.settings().goal.as_ref().is_some_and(|goal| goal.beam.is_some());
    let leaves = if is_beam { "backs out of" } else { "drops" };
    let (parents, dropped) = (text::some_of(parents), text::some_of(&round.dropped));
    match (parents.is_empty(), dropped.is_empty()) {
        (false, false) => Some(format!("starts from {parents}, and {leaves} {dropped}")),
        (false, true) if round.parents.len() > 1 => Some(format!("starts from {parents}")),
        _ => None,
    }
}

/// Whether a judged candidate passes, and why.
pub fn ruling(id: &CandidateId, state: &State) -> (bool, String) {
    let Some(candidate) = state.goal.candidate(id) else { return (false, String::new()) };
    let word = match candidate.verdict().map(|verdict| verdict.decision) {
        _ if candidate.passes() => "done",
        Some(Decision::Met) => "not done, whatever the judge says",
        _ => "not done",
    };
    let score = candidate.score().map(|score| format!(" (score {score})")).unwrap_or_default();
    (candidate.passes(), format!("{word}{score}: {}", candidate.reason()))
}

/// What each role has used, and then all of them.
pub fn costs(state: &State) -> Vec<(String, String)> {
    let roles = state.spent_by_role.iter().map(|(role, spent)| (role.to_string(), spent));
    let row = |(role, spent): (String, &ralph_engine::Spent)| {
        let spending = summary::spending(spent).map(|spending| format!(", {spending}")).unwrap_or_default();
        (role, format!("{}{spending}", text::count(spent.calls, "call")))
    };
    roles.chain([("in all".to_owned(), &state.spent)]).map(row).collect()
}

pub fn last_word(ending: &Ending) -> Line {
    let (tone, word) = match ending.outcome {
        Outcome::Completed => (Good, "Achieved"),
        Outcome::NotFeasible => (Bad, "Not feasible"),
        outcome if outcome.exit_code() == 1 => (Bad, "Not achieved"),
        _ => (Warning, "Paused"),
    };
    (tone, format!("{word}: {}", ending.reason))
}

pub fn next_command(state: &State) -> String {
    let name = quoted(&state.start.name);
    match &state.ending {
        Some(ending) if ending.outcome.exit_code() <= 1 => format!("`ralph log {name}` has the transcript"),
        _ => format!("`ralph resume {name}`"),
    }
}
