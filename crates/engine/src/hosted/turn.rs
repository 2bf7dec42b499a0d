//! One turn of a hosted loop: the same steps as any run, up to the point where a worker would be called.

use crate::{
    Result,
    calls::{Host, Session},
    driver::{Driver, Launch},
    journal::Recorder,
    land,
    model::{
        Attempt, Ending, Event, Outcome,
        hosted::{Ask, HostEvent, Turn},
    },
    policy::{self, Step},
    prompts::{self, task_text},
    source::claims,
    text,
};
use jiff::Timestamp;
use serde_json::json;
use std::{collections::BTreeSet, sync::Arc};

/// How often a host that changes nothing is sent back to work before it is let go.
const IDLE_STOPS: u32 = 1;

/// Advances a hosted loop until it needs its host again. An error means that it could not start.
pub fn host_turn(mut launch: Launch, host: &Host, ask: Ask) -> Result<Turn, Ending> {
    let settings = &mut launch.settings;
    settings.hosted.get_or_insert_default();
    (settings.worktree, settings.forever, settings.jobs, settings.best_of) = (false, false, 1, 1);
    settings.cluster = None;
    let driver = Driver::start(launch, host, None)?;
    let mut run = HostTurn { session: driver.checkout.session.clone(), driver };
    let recorder = run.session.recorder.clone();
    let (turn, ending) = host.control.attend(&recorder, || {
        let turn = run.turn(ask);
        let ending = turn.clone().map_or_else(|ending| ending, |_| run.waiting());
        let kept = claims::keep_plan(&recorder, &run.driver.checkout.plan).map_err(Ending::from);
        (turn, run.driver.close(kept.err().unwrap_or(ending)))
    });
    let hint = [ending.hint.clone(), remarks(&recorder)].join("\n").trim().to_owned();
    Ok(match (turn, recorder.finish(Ending { hint, ..ending })) {
        (Ok(turn), ending) if ending.outcome == Outcome::Paused => turn,
        (_, ending) => Turn::Ended(ending),
    })
}

/// What Ralph did to the files in this turn, which the host and the user must hear of.
fn remarks(recorder: &Recorder) -> String {
    recorder.state(|state| {
        let mut remarks = state.hosting.notices.clone();
        let put_back = text::some_of(state.hosting.restored.iter().collect::<BTreeSet<_>>());
        remarks.extend((!put_back.is_empty()).then(|| {
            format!(
                "Ralph put back {put_back}, as the change could weaken the gates. `ralph log --audit` says where a copy \
                 is. If the user wants it, they can take up a plan with `ralph reload`, or free a file with \
                 `ralph resume --unprotect FILE`."
            )
        }));
        remarks.join("\n")
    })
}

/// Drives the loop step by step, and takes for the host those steps that would call an agent.
struct HostTurn {
    driver: Driver,
    session: Arc<Session>,
}

impl HostTurn {
    fn turn(&mut self, ask: Ask) -> Result<Turn, Ending> {
        let idle = ask == Ask::Finish && self.is_as_refused();
        if idle {
            self.session.record(Event::Host(HostEvent::Idled))?;
        } else if ask != Ask::Look {
            self.submit()?;
        }
        let mut reflect = false;
        let attempt = loop {
            match self.driver.next()? {
                Step::Start(mut attempts) => break attempts.remove(0).1,
                Step::Reflect => {
                    reflect = true;
                    self.session.record(Event::NoteReflected { note: None })?;
                }
                // A look must not start again what the user has just interrupted.
                Step::Prove(worked) if ask == Ask::Look => break worked.attempt,
                Step::Sweep if ask == Ask::Look && self.session.state(|state| state.hosting.was_cut_off) => {
                    return Ok(self.all_but_finished());
                }
                step => self.driver.perform(step)?,
            }
        };
        let prompt = self.host_prompt(&attempt, reflect, idle)?;
        let let_go = idle && self.session.state(|state| state.hosting.idle_stops > IDLE_STOPS);
        Ok(if let_go { Turn::LetGo { prompt } } else { Turn::Work { prompt, iteration: attempt.iteration } })
    }

    fn all_but_finished(&self) -> Turn {
        let prompt =
            "Every item is done, but the last gates or the delivery were cut off. Call `ralph_done` to finish.";
        Turn::Work { prompt: prompt.to_owned(), iteration: self.session.board(|board| board.iteration) }
    }

    /// Whether the files are as they were when the current item last failed.
    fn is_as_refused(&self) -> bool {
        self.session.state(|state| {
            let failed = policy::ready(&state.board).first().and_then(|card| card.last_failure.as_ref());
            state.hosting.claimed.is_empty()
                && failed.is_some_and(|(tree, _)| tree == self.driver.checkout.workspace.tree())
        })
    }

    /// Enters what the host has done as an attempt, for the gates.
    fn submit(&mut self) -> Result<()> {
        let Some(attempt) = self.session.state(|state| {
            let waits = state.board.worked.is_some() || policy::why_not_go_on(state, Timestamp::now()).is_some();
            let cards = claims::submitted(state);
            let number = cards.iter().map(|card| card.attempts + 1).max().filter(|_| !waits)?;
            let tasks = cards.iter().map(|card| card.task.id.clone()).collect();
            Some(Attempt {
                iteration: state.board.iteration + 1,
                tasks,
                number,
                agent: "host".to_owned(),
                escalated: false,
            })
        }) else {
            return Ok(());
        };
        let (iteration, protection) =
            (attempt.iteration, self.driver.checkout.plan.protection(&self.session.cards(&attempt.tasks))?);
        self.session.record(Event::AttemptStarted(attempt))?;
        self.driver.checkout.workspace.protect_named(protection)?;
        self.session.record(Event::AttemptWorked {
            iteration,
            tree: self.driver.checkout.workspace.tree().to_owned(),
            trouble: None,
        })
    }

    fn waiting(&self) -> Ending {
        let item =
            self.session.board(|board| policy::ready(board).first().map(|card| text::one_line(&card.task.title, 100)));
        Ending::new(
            Outcome::Paused,
            format!("hosted: waiting for its host to finish {:?}", item.as_deref().unwrap_or("the loop")),
        )
    }

    fn host_prompt(&self, attempt: &Attempt, reflect: bool, idle: bool) -> Result<String> {
        let (settings, cards) = (&self.session.settings, self.session.cards(&attempt.tasks));
        let tasks = cards.iter().map(|card| Ok(json!({"text": task_text(&card.task)?, "checks": card.task.checks})));
        let mut values = json!({
            "name": self.session.recorder.of.name,
            "conditions": settings.is_conditions(),
            "iteration": attempt.iteration,
            "limit": settings.limits.iterations,
            "plan": self.driver.checkout.workspace.own().plan.to_string_lossy(),
            "context": self.driver.checkout.plan.context,
            "tasks": tasks.collect::<Result<Vec<_>>>()?,
            "checks": self.session.gating_checks(),
            "review": settings.review,
            "acceptance": settings.acceptance,
            "commits": land::destination(settings).commits(),
            "reflect": reflect && !settings.is_conditions(),
            "idle": idle,
            "remarks": remarks(&self.session.recorder),
        });
        self.session.state(|state| {
            let (board, hosting) = (&state.board, &state.hosting);
            let open = board.cards.iter().filter(|card| card.is_open());
            let due =
                open.filter(|card| attempt.tasks.contains(&card.task.id) || hosting.refused.contains(&card.task.id));
            let mut failures: Vec<_> =
                due.filter_map(|card| Some((&card.task.title, &card.last_failure.as_ref()?.1))).collect();
            failures.dedup_by_key(|(_, failure)| *failure);
            let ticked = hosting.ticked.iter().filter_map(|id| board.card(id));
            values["ticked"] = ticked
                .map(|card| json!({"title": card.task.title, "unproven": card.unproven, "grade": card.grade}))
                .collect();
            values["failures"] = json!(failures);
            values["progress"] = json!(board.progress());
            values["notes"] =
                board.notes.iter().cloned().chain(cards.iter().flat_map(|card| card.feedback.told())).collect();
        });
        Ok(self.session.mask(&prompts::render!("hosted", &values)?))
    }
}
