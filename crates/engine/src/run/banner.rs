//! What the user is told before they walk away.

use super::Run;
use crate::{Result, calls::sandbox::Confinement, model::Limits, text};
use ralph_agent::Rules;

impl Run {
    pub(super) fn banner(&self, confinement: &Confinement) -> Result<Vec<(String, String)>> {
        let (session, settings) = (&self.session, &self.session.settings);
        let (done, total) = self.board(crate::model::Board::progress);
        let mut lines =
            vec![("plan", format!("{}, {done} of {} done", self.project.plan_name(), text::count(total, "task")))];
        lines.extend(settings.hosted.is_some().then(|| ("worker", "the host".to_owned())));
        if settings.calls_agent() || settings.cluster.is_some() {
            lines.push(("agent", session.describe(&settings.agent)?));
        }
        for agent in &settings.more_agents {
            lines.push(("agent", session.describe(agent)?));
        }
        let rivals =
            if settings.best_of > 1 { format!(", the best of {} lands", settings.best_of) } else { String::new() };
        lines.extend((settings.job_count() > 1).then(|| ("jobs", format!("{} at once{rivals}", settings.job_count()))));
        let judge = settings.judge.clone().filter(|_| settings.calls_judge());
        for (role, agent) in [
            ("judge", &judge),
            ("reviewer", &settings.reviewer),
            ("planner", &settings.planner),
            ("escalate", &settings.escalate),
            ("fallback", &settings.fallback),
        ] {
            lines.extend(agent.as_ref().map(|agent| session.describe(agent)).transpose()?.map(|agent| (role, agent)));
        }
        lines.extend(self.project.prompt_file.as_ref().map(|file| ("prompt", file.display().to_string())));
        lines.push(match self.workspace.only_edits() {
            true => ("edits", "stay in the files; nothing is committed".to_owned()),
            false => ("branch", self.site.branch.clone()),
        });
        lines.extend(self.describe_delivery().map(|delivery| ("delivery", delivery)));
        lines.extend(crate::calls::browser::describe(settings).map(|app| ("app", app)));
        lines.push(("gates", self.describe_gates()));
        lines.push((
            "limits",
            format!("{}, {} a task", describe_limits(&settings.limits), text::count(settings.max_attempts, "attempt")),
        ));
        let elsewhere = settings.cluster.as_ref().map_or("", |_| ", for what runs here; each worker has its own");
        lines.push(("sandbox", confinement.describe() + elsewhere));
        let hooks = self.site.checkout.hooks()?;
        if !hooks.is_empty() && !self.workspace.only_edits() {
            lines.push(("hooks", format!("{} will not run; to run one, name it with --check", hooks.join(", "))));
        }
        lines.extend(match &self.site.worktree {
            Some(path) => Some(("worktree", format!("{}; your checkout is left alone", path.display()))),
            None if settings.hosted.is_some() => None,
            None if self.workspace.only_edits() => Some(("checkout", "the agent's until the run ends".to_owned())),
            None => Some(("checkout", "the agent's until the run ends; to keep working, use --worktree".to_owned())),
        });
        Ok(lines.into_iter().map(|(label, value)| (label.to_owned(), value)).collect())
    }

    fn describe_gates(&self) -> String {
        let settings = &self.session.settings;
        let origin = if self.board(|board| board.detects_checks(settings)) { " (detected)" } else { "" };
        let quoted = |checks: Vec<String>, note: &str| -> Vec<String> {
            checks.iter().map(|check| format!("`{}`{note}", text::one_line(check, 100))).collect()
        };
        let mut gates = quoted(self.gating_checks(), origin);
        gates.extend(quoted(self.deferred_checks(), " (red now: a ratchet, from when it first passes)"));
        if self.plan.tasks.iter().any(|task| !task.checks.is_empty()) {
            gates.push("the tasks' own checks".to_owned());
        }
        gates.extend(quoted(settings.final_checks.clone(), " (at the end)"));
        gates.push(if settings.no_judge { "no judge" } else { "the judge" }.to_owned());
        gates.extend(settings.review.then(|| "the reviewer".to_owned()));
        gates.extend((!settings.acceptance.is_empty()).then(|| "the acceptance criteria (at the end)".to_owned()));
        gates.join(", ")
    }

    /// A plan that was written to be read from top to bottom may rest on an order that it never states.
    pub(super) fn undeclared_order(&self) -> Option<String> {
        let (settings, tasks) = (&self.session.settings, &self.plan.tasks);
        let declared = tasks.iter().any(|task| !task.depends_on.is_empty() || task.parallel_group.is_some());
        let warning = "The plan declares no dependencies, so any of its tasks may run beside any other. \
                       Give `dependsOn` to those that must wait.";
        (settings.jobs > settings.best_of && tasks.len() > 1 && !declared).then(|| warning.to_owned())
    }

    /// A warning about the denials in `settings.json` that neither the agent nor the sandbox will keep.
    pub(super) fn unenforced_rules(&self, rules: &Rules) -> Result<Option<String>> {
        if !self.session.settings.calls_agent() {
            return Ok(None);
        }
        let agent = self.session.agent(&self.session.settings.agent)?;
        let in_sandbox = if self.session.place.sandbox.is_some() { rules.left_to_sandbox() } else { Vec::new() };
        let mut left = agent.about().unenforced.clone();
        left.retain(|rule| !in_sandbox.contains(rule));
        Ok((!left.is_empty())
            .then(|| format!("These rules of settings.json cannot be enforced for this agent: {}", left.join(", "))))
    }
}

pub(crate) fn describe_limits(limits: &Limits) -> String {
    let set = [
        Some(limits.iterations.map_or("no iteration limit".to_owned(), |most| text::count(most, "iteration"))),
        Some(limits.cost.map_or("no cost limit".to_owned(), |cost| format!("${cost}"))),
        limits.tokens.map(|tokens| text::count(tokens, "token")),
        limits.time.map(text::duration),
    ];
    set.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
