//! `--forever`: when the plan is done, the planner looks for more work.

use crate::{
    executor::Checkout,
    model::{Ending, Event},
    planning::reply,
    prompts, text,
};
use ralph_agent::{Access, Call, Role};
use ralph_plan::Task;
use serde_json::json;

const MOST_TASKS: usize = 10;

pub(super) fn look_for_work(Checkout { session, workspace, plan }: &mut Checkout) -> Result<(), Ending> {
    let path = workspace.own().plan.to_string_lossy();
    let prompt = prompts::render!("planner", &json!({ "plan": path, "context": plan.context, "most": MOST_TASKS }))?;
    let call = Call::new(Role::Planner, Access::Run, prompt.clone(), &session.place);
    let agent = session.settings.agent_or(&session.settings.planner);
    let reply = workspace.undoing(|| session.ask(agent, call))??;

    let listed = reply::read(&reply.text, &prompt).ok().filter(|_| reply.failure.is_none());
    if listed.is_none() {
        session.recorder.warn("The planner gave no readable list of tasks, which counts as an empty look.")?;
    }
    let mut added = 0;
    for task in listed.into_iter().flat_map(|proposal| proposal.tasks).filter_map(proposed).take(MOST_TASKS) {
        if !session.board(|board| board.cards.iter().any(|card| card.task.title == task.title)) {
            plan.add(&task, workspace)?;
            added += 1;
        }
    }
    Ok(session.record(Event::PlanLooked { added })?)
}

/// A task with nothing to prove it by is not taken. The others run in the order given, under ids of the plan's.
fn proposed(task: Task) -> Option<Task> {
    (!task.title.is_empty() && !task.checks.is_empty()).then(|| Task {
        id: String::new(),
        depends_on: Vec::new(),
        require: None,
        title: text::shorten(&task.title, 200),
        description: text::shorten(&task.description, 4000),
        ..task
    })
}
