//! `--dry-run`: what a run would do, worked out without running an agent or a check.

use super::{Launch, start};
use crate::{
    Result,
    attempt::WorkerPrompt,
    calls::Host,
    gates::detect,
    journal::Store,
    model::{Card, Completion, Entry, Event, State},
    policy,
    source::{self, Project},
    workspace,
};
use jiff::Timestamp;
use ralph_agent::Rules;
use ralph_exec::Env;
use ralph_plan::Plan;
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Preview {
    /// The open tasks, in the order in which they would run if each one passed.
    pub tasks: Vec<PlannedTask>,
    pub project_checks: Vec<String>,
    pub final_checks: Vec<String>,
    /// The command whose number has to improve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measure: Option<String>,
    pub review: bool,
    pub acceptance: Vec<String>,
    pub first_prompt: Option<String>,
}

#[derive(Serialize)]
pub struct PlannedTask {
    pub id: String,
    pub title: String,
    pub checks: Vec<String>,
    /// The judge is also called when the task's check is green already, or the work changes tests.
    pub judged: bool,
}

pub fn preview(launch: &Launch, plan: &Plan, env: &Env) -> Result<Preview> {
    let settings = &launch.settings;
    let project = Project::find(&launch.repo.root, &launch.plan, settings)?;
    let mut state = match &launch.existing {
        Some(of) => Store::of(&launch.repo).journal()?.replay(of)?,
        None => State::default(),
    };
    let event = Event::PlanRead { tasks: plan.tasks.clone(), checks: plan.checks.clone() };
    state.apply(&Entry::new(event, Timestamp::now()));
    state.start.settings = settings.clone();
    let board = &state.board;

    let mut project_checks = board.project_checks(settings);
    if project_checks.is_empty() {
        let runnable = detect::checks(&launch.repo.root.join(settings.dir()), env)
            .into_iter()
            .filter(|check| check.missing.is_none());
        project_checks.extend(runnable.map(|check| check.command));
    }
    let cards: Vec<Card> = policy::batch(&state, policy::ready(board)).into_iter().cloned().collect();
    let kept = cards.iter().any(|card| board.in_hand.contains(&card.task.id));
    let number = crate::attempt::number(&launch.settings, &state.measures, &cards);
    let prompt = WorkerPrompt { project: &project, plan, cards: &cards, project_checks: &project_checks, kept, number };
    let first_prompt = (!cards.is_empty()).then(|| prompt.render(board)).transpose()?;

    let held: Vec<&String> = board.cards.iter().filter(|card| card.held.is_some()).map(|card| &card.task.id).collect();
    let tasks = ralph_plan::order(&plan.tasks).into_iter().filter(|task| !held.contains(&&task.id));
    let tasks = tasks.map(|task| PlannedTask {
        id: task.id.clone(),
        title: task.title.clone(),
        checks: task.checks.clone(),
        judged: !settings.no_judge
            && (task.checks.is_empty()
                || settings.evidence.judge_always
                || !task.criteria.is_empty()
                || !task.steps.is_empty()),
    });
    Ok(Preview {
        tasks: tasks.collect(),
        project_checks,
        final_checks: settings.final_checks.clone(),
        measure: settings.metric().map(|metric| metric.command.clone()),
        review: settings.review,
        acceptance: settings.acceptance.clone(),
        first_prompt,
    })
}

impl Preview {
    /// Fails as the start of the run would, as far as that shows with nothing run.
    pub fn check_start(&self, launch: &Launch, plan: &Plan, host: &Host) -> Result<()> {
        let Launch { repo, settings, .. } = launch;
        start::check_completion(launch)?;
        let catalog = host.catalog(&repo.root, Rules::default());
        let check_agent = |spelling: &String| {
            // To try the embedded model would be to download it. With no agent named, the run chooses one later.
            if spelling.is_empty() || catalog.loads_model(spelling) {
                return Ok(());
            }
            crate::calls::check_priced(settings, spelling, &*catalog.priced_agent(spelling, &settings.prices)?)
        };
        let project = Project::find(&repo.root, &launch.plan, settings)?;
        start::check_settings(settings, &project, check_agent)?;
        if settings.completion != Completion::OnlyEdit {
            repo.check_can_commit()?;
            // A loop that has begun may have left work of its own in the checkout.
            if !settings.worktree && launch.existing.is_none() {
                repo.check_not_mid_operation()?;
                workspace::refuse_uncommitted(
                    repo.uncommitted()?.into_iter().filter(|path| !project.own.contains(path)),
                )?;
            }
        }
        source::check_plan(plan, settings, !self.project_checks.is_empty(), check_agent)
    }
}
