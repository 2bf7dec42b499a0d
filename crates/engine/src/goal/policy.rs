//! What comes next, from the recorded state alone.

use super::{
    Candidate, CandidateId, GoalSettings, Hurdle, Part, Pursuit, Round, Verify, answer, convergence, decompose, search,
};
use crate::{
    Error,
    model::{Ending, Outcome},
    text,
};
use ralph_agent::Role;

/// How many verifiers a model may write before one is trusted.
const DRAFTS: usize = 3;
const PATCHES: usize = 2;

#[derive(Debug, Clone, PartialEq)]
pub enum GoalStep {
    Assess,
    WritePrompts,
    /// With a candidate, a patch that its critique asks for.
    WriteVerifier(Option<CandidateId>),
    VetVerifier,
    Split,
    Open(Round),
    Generate(CandidateId),
    /// Grant or refuse the tool of this name.
    Decide(String),
    Check(CandidateId),
    Criticise(CandidateId),
    Judge(CandidateId),
}

impl GoalStep {
    /// The role that it may call.
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Assess => Some(Role::Feasibility),
            Self::WritePrompts => Some(Role::Prompts),
            Self::WriteVerifier(_) => Some(Role::Verifier),
            Self::Split => Some(Role::Planner),
            Self::Generate(_) => Some(Role::Generator),
            Self::Criticise(_) => Some(Role::Critic),
            Self::Judge(_) | Self::VetVerifier => Some(Role::Judge),
            Self::Open(_) | Self::Decide(_) | Self::Check(_) => None,
        }
    }

    pub fn candidate(&self) -> Option<&CandidateId> {
        match self {
            Self::Generate(id) | Self::Check(id) | Self::Criticise(id) | Self::Judge(id) => Some(id),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Due {
    /// At least one step, and none depends on another. A step stays due until its outcome is recorded.
    Take(Vec<GoalStep>),
    Finish(Ending),
}

pub fn next(pursuit: &Pursuit, settings: &GoalSettings) -> Due {
    let take = |step| Due::Take(vec![step]);
    let verifier = &pursuit.verifier;
    match &pursuit.assessment {
        None => return take(GoalStep::Assess),
        Some((false, reason)) => return Due::Finish(Ending::new(Outcome::NotFeasible, text::one_line(reason, 1000))),
        Some((true, _)) => {}
    }
    if pursuit.prompts.is_none() {
        return take(GoalStep::WritePrompts);
    }
    if settings.verify == Some(Verify::Auto) {
        match (&verifier.draft, &verifier.trusted, &verifier.refusals[..]) {
            (Some(_), ..) => return take(GoalStep::VetVerifier),
            (None, None, all @ [.., last]) if all.len() >= DRAFTS => {
                let reason = format!("none of {DRAFTS} verifiers could be trusted: {}", text::one_line(last, 500));
                let hint = "Give --verify a command of your own, or resume to have more written.".to_owned();
                return Due::Finish(Ending { hint, ..Ending::new(Outcome::NotAchieved, reason) });
            }
            (None, None, _) => return take(GoalStep::WriteVerifier(None)),
            (None, Some(_), _) => {}
        }
    }
    if settings.decompose && pursuit.parts.is_none() {
        return take(GoalStep::Split);
    }
    if let Some(tool) = pursuit.requested.keys().next() {
        return take(GoalStep::Decide(tool.clone()));
    }
    for_parts(pursuit, settings).unwrap_or_else(|| for_one(pursuit, settings, None))
}

/// What the parts need, or `None` when all of them hold.
fn for_parts(pursuit: &Pursuit, settings: &GoalSettings) -> Option<Due> {
    let is_ready = |part: &&Part| part.depends_on.iter().all(|id| is_achieved(&for_one(pursuit, settings, Some(id))));
    let (mut steps, mut failed) = (Vec::new(), None);
    for part in pursuit.parts().iter().filter(is_ready) {
        match for_one(pursuit, settings, Some(&part.id)) {
            Due::Take(more) => steps.extend(more),
            Due::Finish(ending) if ending.outcome == Outcome::Completed => {}
            Due::Finish(ending) if ending.outcome == Outcome::CannotRun => return Some(Due::Finish(ending)),
            Due::Finish(ending) => failed = failed.or(Some(format!("{}: {}", part.id, ending.reason))),
        }
    }
    if !steps.is_empty() {
        return Some(Due::Take(steps));
    }
    let reason = format!("{}. {}", decompose::which_hold(pursuit), failed.as_ref()?);
    Some(Due::Finish(Ending::new(Outcome::NotAchieved, reason)))
}

fn is_achieved(next: &Due) -> bool {
    matches!(next, Due::Finish(ending) if ending.outcome == Outcome::Completed)
}

/// The rounds of one part, or of the whole.
fn for_one(pursuit: &Pursuit, settings: &GoalSettings, part: Option<&str>) -> Due {
    let candidates = pursuit.candidates_for(part);
    let steps: Vec<GoalStep> = candidates.iter().filter_map(|candidate| for_candidate(candidate)).collect();
    if !steps.is_empty() {
        return Due::Take(steps);
    }
    let open = || Due::Take(vec![GoalStep::Open(search::next_round(&candidates, settings, part))]);
    let Some(last) = candidates.last() else { return open() };
    let round = last.id.round;
    let latest = || candidates.iter().filter(|candidate| candidate.id.round == round);
    let Some(best) = pursuit.best(part).filter(|_| latest().any(|candidate| candidate.lost.is_none())) else {
        let cause = format!("the generator keeps failing: {}", last.lost.as_deref().unwrap_or_default());
        return Due::Finish(Error::new(cause, "Check its command and model name, then `ralph resume`.").into());
    };
    if best.passes() {
        return Due::Finish(Ending::new(Outcome::Completed, best.reason()));
    }
    let heard = &pursuit.verifier.disputed;
    if settings.verify == Some(Verify::Auto)
        && heard.len() < PATCHES
        && heard.iter().all(|id| id.round != round)
        && let Some(disputed) = latest().find(|candidate| is_disputed(candidate))
    {
        return Due::Take(vec![GoalStep::WriteVerifier(Some(disputed.id.clone()))]);
    }
    let used_up = || (round >= settings.rounds).then(|| format!("no pass in {}", text::count(round, "round")));
    match convergence::of(&candidates).or_else(used_up) {
        Some(why) => Due::Finish(Ending::new(Outcome::NotAchieved, format!("{why}: {}", best.reason()))),
        None => open(),
    }
}

fn for_candidate(candidate: &Candidate) -> Option<GoalStep> {
    let step = match candidate {
        Candidate { lost: Some(_), .. } => return None,
        Candidate { text: None, .. } => GoalStep::Generate,
        Candidate { checked: None, .. } => GoalStep::Check,
        Candidate { critique: None, .. } => GoalStep::Criticise,
        Candidate { judged: false, .. } => GoalStep::Judge,
        _ => return None,
    };
    Some(step(candidate.id.clone()))
}

/// Whether the verifier failed it, and the critic blames the verifier.
fn is_disputed(candidate: &Candidate) -> bool {
    candidate.checked.as_ref().is_some_and(|checked| checked.failed == Some(Hurdle::Verifier))
        && candidate.critique.as_deref().and_then(answer::dispute).is_some()
}
