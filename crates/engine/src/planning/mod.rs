//! `ralph plan`: ask the planner, find fault with its tasks, and ask again until they would run.
//!
//! Nothing here writes to the project. The result is a plan's text, for the caller to save.

mod copy;
mod drafting;
pub(crate) mod reply;
mod trial;
mod warnings;

pub use reply::Question;
pub use warnings::warnings;

use crate::{
    Error, Result,
    calls::{Host, Session, sandbox::Confinement},
    gates::detect,
    journal::{Recorder, Store},
    loops,
    model::{Ending, Event, Settings, Spent, Start},
    prompts,
    source::Project,
    text,
};
use copy::ScratchCopy;
use ralph_agent::{Access, Call, Role, Rules};
use ralph_exec::Place;
use ralph_plan::{Plan, Status, Task};
use reply::Proposal;
use serde_json::json;
use std::{path::PathBuf, sync::Arc};

/// How many replies with faults the planner may give.
const MOST_TRIES: u32 = 3;
const MOST_INTERVIEWS: u32 = 3;
const MOST_QUESTIONS: usize = 5;
/// How much of the last reply, and how many of a plan's tasks, a prompt repeats.
const LONGEST_QUOTE: usize = 60_000;
const MOST_LISTED: usize = 300;

/// What to plan.
pub struct Request {
    pub root: PathBuf,
    /// The plan's file, whose name gives a new plan its format.
    pub path: PathBuf,
    pub work: Work,
    /// The idea, or the text of the specification.
    pub idea: String,
    /// The specification's file as the project knows it.
    pub spec: Option<String>,
    /// With neither a `planner` nor an `agent`, the first that is ready is used.
    pub settings: Settings,
}

pub enum Work {
    New,
    Extend(Plan),
    /// `why` is the reason for which a loop gave the task up.
    Split {
        plan: Plan,
        task: Box<Task>,
        why: Option<String>,
    },
}

impl Work {
    pub fn plan(&self) -> Option<&Plan> {
        match self {
            Self::New => None,
            Self::Extend(plan) | Self::Split { plan, .. } => Some(plan),
        }
    }
}

/// Puts a question to the user. An empty answer leaves it to the planner, and `None` ends the interview.
pub type Interviewer<'a> = &'a dyn Fn(&Question) -> Option<String>;

/// A plan that passed every test, and is not saved yet.
pub struct Planned {
    pub plan: Plan,
    /// What the planner assumed, and what the user answered.
    pub notes: Vec<String>,
    pub spent: Spent,
}

pub fn plan(mut request: Request, interviewer: Option<Interviewer>, host: &Host) -> Result<Planned, Ending> {
    let settings = &mut request.settings;
    if let Some(planner) = settings.planner.take() {
        settings.agent = planner;
    } else if settings.agent.is_empty() {
        settings.agent = host.catalog(&request.root, Rules::default()).first_ready()?;
    }
    let copy = ScratchCopy::new(&request.root, &host.env)?;
    let left_out = copy.fill(host)?;
    let session = begin(&request, &copy, host)?;
    if !left_out.is_empty() {
        let names = text::some_of(left_out.iter().map(|path| path.display()));
        session.recorder.warn(format!("The checks are tried without what is ignored and over 1 GB: {names}"))?;
    }
    Planner { request: &request, session, copy, interviewer, interviews: 0, answers: Vec::new() }.plan()
}

/// A session whose journal is in the copy, and goes with it.
fn begin(request: &Request, copy: &ScratchCopy, host: &Host) -> Result<Session> {
    let (root, settings) = (&request.root, &request.settings);
    let project = Project::find(root, &request.path, settings)?;
    let files: Vec<PathBuf> = project.rule_files.iter().map(|file| root.join(file)).collect();
    let rules = Rules::read(&files, copy.root(), &host.env)?;
    let mut policy = copy.policy(&host.env)?;
    Rules::read(&files, root, &host.env)?.narrow(&mut policy);
    let confinement = Confinement::new(&settings.sandbox, policy, &rules, &host.env)?;

    let store = Store::of(&copy.repo);
    let of = loops::create(&store, None, "plan", copy.root(), None, &host.env)?;
    let recorder = Recorder::open(&store, of, host.view.clone())?;
    let place = Place { sandbox: confinement.sandbox.clone(), ..host.place(copy.root()) };
    let session = Session::new(Arc::new(recorder), settings.clone(), host, host.catalog(root, rules), place);
    settings.fallback.iter().try_for_each(|agent| session.agent(agent).map(drop))?;
    let banner =
        vec![("planner".into(), session.describe(&settings.agent)?), ("sandbox".into(), confinement.describe())];
    let start = Start { settings: settings.clone(), banner, ..Start::default() };
    session.recorder.record(Event::LoopStarted(Box::new(start)))?;
    confinement.warnings.iter().try_for_each(|warning| session.recorder.warn(warning))?;
    Ok(session)
}

struct Planner<'a> {
    request: &'a Request,
    session: Session,
    copy: ScratchCopy,
    interviewer: Option<Interviewer<'a>>,
    interviews: u32,
    answers: Vec<(String, String)>,
}

/// A reply that was not taken, and why.
#[derive(Default)]
struct Refused {
    reply: String,
    faults: Vec<String>,
}

impl Planner<'_> {
    fn plan(mut self) -> Result<Planned, Ending> {
        let mut trials = trial::Trials::default();
        let (mut refused, mut tries) = (Refused::default(), 0);
        while tries < MOST_TRIES {
            let reply = self.ask(&refused, tries).map_err(|ending| self.keeping(&refused, ending))?;
            let proposal = match &reply.failure {
                Some(failure) => Err(format!("the call failed: {}", text::one_line(&failure.message, 500))),
                None => reply::read(&reply.text, ""),
            };
            let faults = match proposal {
                Err(fault) => vec![fault],
                Ok(proposal) if proposal.tasks.is_empty() && !proposal.questions.is_empty() => {
                    if self.interview(&proposal.questions)? {
                        continue;
                    }
                    vec!["nobody can answer questions now: decide, and say in `notes` what you assumed".to_owned()]
                }
                Ok(proposal) => {
                    let notes = self.notes(&proposal);
                    let drafted = drafting::draft(self.request, &proposal, &notes);
                    let tried = trials.faults(&proposal.tasks, &self.session, &self.copy);
                    let unfit = tried.map_err(|ending| self.keeping(&Refused::of(&reply.text, Vec::new()), ending))?;
                    match drafted {
                        Ok(plan) if unfit.is_empty() => {
                            return Ok(Planned {
                                plan,
                                notes,
                                spent: self.session.recorder.state(|state| state.spent),
                            });
                        }
                        drafted => drafted.err().into_iter().flatten().chain(unfit).collect(),
                    }
                }
            };
            tries += 1;
            refused = Refused::of(&reply.text, faults);
            for fault in refused.faults.iter().filter(|_| tries < MOST_TRIES) {
                self.session.recorder.notice(format!("sent back: {}", text::one_line(fault, 200)))?;
            }
        }
        let error = Error::new(
            format!("the planner gave no usable plan in {MOST_TRIES} tries:\n- {}", refused.faults.join("\n- ")),
            "Nothing was written. Say more of what you want, or give another --planner.",
        );
        Err(self.keeping(&refused, error.into()))
    }

    fn ask(&self, refused: &Refused, tries: u32) -> Result<ralph_agent::Reply, Ending> {
        let mut call = Call::new(Role::Planner, Access::Read, self.prompt(refused)?, &self.session.place);
        call.attempt = 1 + tries + self.interviews;
        if let Work::Split { task, .. } = &self.request.work {
            call.task_id.clone_from(&task.id);
        }
        let reply = self.session.ask(&self.session.settings.agent, call)?;
        self.copy.reset()?;
        Ok(reply)
    }

    fn prompt(&self, refused: &Refused) -> Result<String> {
        let Request { root, work, idea, spec, settings, .. } = self.request;
        let tasks = work.plan().map_or(&[][..], |plan| &plan.tasks);
        let listed = tasks[tasks.len().saturating_sub(MOST_LISTED)..].iter().map(|task| {
            let status = if task.status == Status::Open { String::new() } else { format!(" ({:?})", task.status) };
            crate::model::label(task) + &status.to_lowercase()
        });
        let mut checks = [&settings.checks[..], work.plan().map_or(&[], |plan| &plan.checks)].concat();
        if checks.is_empty() {
            let usable = detect::checks(root, &self.session.place.env).into_iter().filter(|c| c.missing.is_none());
            checks.extend(usable.map(|check| check.command));
        }
        let split = match work {
            Work::Split { task, why, .. } => {
                let text = prompts::render!("task", &json!({ "task": task }))?;
                Some(json!({ "id": task.id, "text": text, "checks": task.checks, "why": why }))
            }
            _ => None,
        };
        let values = json!({
            "idea": idea, "spec": spec, "split": split, "checks": checks,
            "listed": listed.collect::<Vec<_>>(), "context": work.plan().map(|plan| &plan.context),
            "may_ask": self.may_ask().is_some(), "most_questions": MOST_QUESTIONS, "answers": self.answers,
            "most_tasks": drafting::MOST_TASKS, "reply": text::shorten(&refused.reply, LONGEST_QUOTE),
            "faults": refused.faults,
        });
        prompts::render!("plan", &values)
    }

    fn may_ask(&self) -> Option<Interviewer<'_>> {
        self.interviewer.filter(|_| self.interviews < MOST_INTERVIEWS)
    }

    /// Returns whether there was anyone to ask.
    fn interview(&mut self, questions: &[Question]) -> Result<bool, Ending> {
        let Some(ask) = self.may_ask() else { return Ok(false) };
        let questions = &questions[..questions.len().min(MOST_QUESTIONS)];
        let answers: Vec<_> = questions.iter().map_while(|q| Some((q.text.clone(), ask(q)?))).collect();
        self.session.control.go_on()?;
        self.interviewer.take_if(|_| answers.len() < questions.len());
        self.answers.extend(answers);
        self.interviews += 1;
        Ok(true)
    }

    /// Workers never saw the interview, so its answers go into the plan.
    fn notes(&self, proposal: &Proposal) -> Vec<String> {
        let spec = self.request.spec.iter().map(|spec| format!("The specification is {spec}."));
        let answered = self.answers.iter().filter(|(_, answer)| !answer.is_empty());
        let answers = answered.map(|(question, answer)| self.session.mask(&format!("{question} {answer}")));
        spec.chain(answers).chain(proposal.notes.iter().cloned()).collect()
    }

    /// A reply that was paid for outlives the copy.
    fn keeping(&self, refused: &Refused, mut ending: Ending) -> Ending {
        let kept = (!refused.reply.trim().is_empty()).then(|| keep(&refused.reply, "txt", &self.session.place.env));
        if let Some(Ok(file)) = kept {
            ending.hint =
                format!("{} The planner's last reply is in {}", ending.hint, file.display()).trim().to_owned();
        }
        ending
    }
}

impl Refused {
    fn of(reply: &str, faults: Vec<String>) -> Self {
        Self { reply: reply.to_owned(), faults }
    }
}

/// Saves text that has no place in the project to the user's state folder.
pub fn keep(text: &str, extension: &str, env: &ralph_exec::Env) -> Result<PathBuf> {
    let dir = crate::dirs::user_state_dir(env)?.join("drafts");
    let file = dir.join(format!("{}.{extension}", crate::text::digest([text])));
    fs_err::create_dir_all(dir)?;
    fs_err::write(&file, text)?;
    Ok(file)
}
