//! `ralph doctor --try`: which agents to call, and the words for what came of each call.

use super::{Doctor, Finding, State, agents::shown};
use crate::output;
use ralph_agent::{Failure, FailureKind};
use ralph_engine::{
    Result, text,
    verify::{self, Trial},
};
use std::sync::Arc;

const ROLES: [&str; 8] = ["judge", "reviewer", "planner", "escalate", "fallback", "tester", "generator", "critic"];

/// The agent that a run would take, those of the other roles and those that have a table, each once.
pub(super) fn configured(doctor: &Doctor) -> Result<Vec<String>> {
    let (flags, mut agents) = (&doctor.config.flags, Vec::new());
    let workers = if flags.has("agent") { flags.values("agent").to_vec() } else { vec![doctor.catalog.first_ready()?] };
    for agent in
        workers.iter().chain(ROLES.iter().flat_map(|role| flags.values(role))).chain(doctor.config.agents.keys())
    {
        if !agents.contains(agent) {
            agents.push(agent.clone());
        }
    }
    Ok(agents)
}

pub(super) fn findings(doctor: &Doctor, spelling: &str) -> Vec<Finding> {
    let (host, name) = (doctor.here.host(doctor.config, Arc::new(|_, _| {})), &shown(spelling));
    if host.catalog(doctor.root, Default::default()).loads_model(spelling) {
        return vec![State::Absent.of(
            name,
            "the embedded model has no login and runs no command",
            "`ralph demo` tries it.",
        )];
    }
    let settings = doctor.settings();
    let trial = match verify::try_agent(spelling, doctor.root, &settings, &host) {
        Ok(trial) => trial,
        Err(error) => return vec![State::Broken.of(name, error.cause.replace(spelling, name), error.hint)],
    };
    let Trial { credential, usage, sandbox, .. } = &trial;
    let mut findings = vec![outcome(name, &trial)];
    findings.push(State::Absent.of("login", format!("paid by {credential}"), trial.warnings.join("\n")));
    let tokens = text::count(usage.tokens(), "token");
    let is_needed = settings.limits.cost.is_some() && trial.failure.is_none();
    let without_cost = if is_needed { State::Broken } else { State::Absent };
    findings.push(match usage.cost_usd {
        Some(cost) => State::Absent.of("cost", format!("${cost:.4}, {tokens}"), ""),
        None if usage.tokens() == 0 => without_cost.of(
            "cost",
            "not reported",
            if is_needed { "--max-cost cannot be kept: use --max-time." } else { "" },
        ),
        None => without_cost.of("cost", format!("unknown, {tokens}"), "For --max-cost, give `price` in ralph.toml."),
    });
    findings.push(State::Absent.of("sandbox", sandbox, ""));
    // Several CLIs call home, and work on when they cannot.
    let state = findings[0].state;
    let denied = |what: &str, remedy: String| {
        let state = if state == State::Works { State::Absent } else { state };
        state.of("denied", output::one_line(what, 200), remedy)
    };
    findings.extend(trial.denials.iter().map(|denial| denied(&denial.what, format!("Allow it with {}.", denial.flag))));
    let by_rule = "Look for the rule in .claude/settings.json, or in the agent's own settings.";
    findings.extend(trial.refusals.iter().take(10).map(|refusal| denied(refusal, by_rule.to_owned())));
    findings
}

fn outcome(name: &str, trial: &Trial) -> Finding {
    let brief = |text: &str| output::one_line(&output::clean(text), 400);
    if let Some(Failure { kind, message }) = &trial.failure {
        let (what, remedy) = match kind {
            FailureKind::Login => ("its login was refused", "Run the agent by itself and log in, or set a valid key."),
            FailureKind::Credit => ("it is out of credit", "Add credit, or choose another agent."),
            FailureKind::UsageLimit { .. } => ("it is at its usage limit", "A run would wait for the limit to lift."),
            FailureKind::Transient { .. } => ("its service failed", "Check the network, and try again."),
            FailureKind::Setup => ("it cannot work", "Check the agent's name, model and program."),
            _ => ("the call failed", "Run the agent by itself, to see whether it works outside the sandbox."),
        };
        return State::Broken.of(name, format!("{what}: {}", brief(message)), remedy);
    }
    let steps = [(trial.wrote, "write a file"), (trial.ran, "run a command"), (trial.answered, "report its output")];
    let missed: Vec<&str> = steps.iter().filter(|(done, _)| !done).map(|(_, step)| *step).collect();
    if missed.is_empty() {
        return State::Works.of(name, "wrote a file, ran a command and answered", "");
    }
    State::Broken.of(name, format!("it did not {}", missed.join(" or ")), format!("It said: {}", brief(&trial.reply)))
}
