//! What every kind of loop runs with: its record, its agents, and the place where programs start.

use crate::{
    Error, Result,
    calls::{
        Control,
        browser::Browser,
        budget::Budget,
        outcomes::Outcomes,
        scratch::{self, Scratch},
    },
    git,
    journal::{Recorder, View},
    model::{Board, Card, Ending, Entry, Event, Settings, State},
};
use ralph_agent::{Agent, Catalog, LoadModel, Named, Rules};
use ralph_exec::{Env, Place};
use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

/// The engine's only contact with the process around it.
#[derive(Clone)]
pub struct Host {
    pub env: Env,
    /// Ralph's own binary.
    pub program: PathBuf,
    pub control: Control,
    pub view: View,
    /// The `[agents.NAME]` tables.
    pub named_agents: BTreeMap<String, Named>,
    /// `None` in a build without the embedded model.
    pub local_model: Option<LoadModel>,
    /// `None` in a build without Temporal.
    pub fleet: Option<super::fleet::Connect>,
}

impl Host {
    pub fn catalog(&self, dir: &Path, rules: Rules) -> Catalog {
        let (env, named, local) = (self.env.clone(), self.named_agents.clone(), self.local_model.clone());
        Catalog { env, dir: dir.to_owned(), named, rules, local }
    }

    /// Tells the view of something that happens before there is a loop to record it.
    pub(crate) fn show(&self, event: Event) {
        (self.view)(&Entry::new(event, jiff::Timestamp::now()), &State::default());
    }

    /// Where programs run with no sandbox and no record of them.
    pub(crate) fn place(&self, dir: &Path) -> Place {
        let mut env = self.env.clone();
        git::REDIRECTS.iter().chain([&git::user_settings::VARIABLE]).for_each(|name| env.remove(name));
        env.set("PWD", dir);
        Place { cancel: self.control.cancel(), ..Place::new(dir, env) }
    }
}

pub(crate) fn check_priced(settings: &Settings, spelling: &str, agent: &dyn Agent) -> Result<()> {
    if settings.limits.cost.is_none() || agent.about().priced {
        return Ok(());
    }
    Err(Error::new(
        format!("--max-cost cannot be kept: the cost of {spelling} is neither reported nor priced"),
        price_hint(spelling, agent),
    ))
}

/// What to do about an agent whose cost is unknown.
pub(super) fn price_hint(spelling: &str, agent: &dyn Agent) -> String {
    if !agent.about().counts_tokens {
        return "Bound the run with --max-time instead.".to_owned();
    }
    format!(
        "Give its dollars for a million tokens in ralph.toml, as in price = [{:?}], or bound the run with --max-tokens \
         or --max-time instead.",
        format!("{spelling}=2.5/10")
    )
}

pub(crate) struct Session {
    pub recorder: Arc<Recorder>,
    pub settings: Settings,
    pub control: Control,
    pub place: Place,
    pub browser: Browser,
    pub scratch: Scratch,
    /// The loop's own session and those of its jobs have the same one.
    pub budget: Option<Arc<Budget>>,
    catalog: Catalog,
    agents: Mutex<HashMap<String, Arc<dyn Agent>>>,
}

impl Session {
    pub fn new(recorder: Arc<Recorder>, settings: Settings, host: &Host, catalog: Catalog, place: Place) -> Self {
        let sandbox = place.sandbox.map(|sandbox| sandbox.with_hidden(scratch::top(&host.env)));
        let place = Place { ledger: Some(recorder.ledger.clone()), sandbox, ..place };
        let (browser, control) = (Browser::new(&settings, host, &catalog.dir, &recorder.dir), host.control.clone());
        let scratch = Scratch::of_job(&recorder, &host.env);
        Self {
            budget: Budget::of(&settings),
            recorder,
            settings,
            control,
            place,
            browser,
            scratch,
            catalog,
            agents: Mutex::default(),
        }
    }

    pub fn outcomes(&self) -> Outcomes<'_> {
        Outcomes(self)
    }

    pub fn record(&self, event: Event) -> Result<()> {
        self.recorder.record(event)
    }

    pub fn state<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        self.recorder.state(read)
    }

    pub fn board<T>(&self, read: impl FnOnce(&Board) -> T) -> T {
        self.state(|state| read(&state.board))
    }

    pub fn cards(&self, ids: &[String]) -> Vec<Card> {
        self.board(|board| ids.iter().filter_map(|id| board.card(id).cloned()).collect())
    }

    /// The project checks that every task must pass.
    pub fn gating_checks(&self) -> Vec<String> {
        self.board(|board| board.gating_checks(&self.settings))
    }

    /// The project checks that have never passed.
    pub fn deferred_checks(&self) -> Vec<String> {
        let is_deferred = |check: &String| self.board(|board| board.deferred_checks.contains(check));
        self.board(|board| board.project_checks(&self.settings)).into_iter().filter(is_deferred).collect()
    }

    /// Whether a hosted loop has no check for a task. With no model gate either, it can only keep count.
    pub fn takes_on_trust(&self, card: &Card) -> bool {
        self.settings.hosted.is_some() && card.task.checks.is_empty() && self.gating_checks().is_empty()
    }

    /// The agent of that spelling, if it is ready and its spending can be held to the budget.
    pub fn agent(&self, spelling: &str) -> Result<Arc<dyn Agent>> {
        let mut agents = self.agents.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(agent) = agents.get(spelling) {
            return Ok(agent.clone());
        }
        let agent = self.catalog.priced_agent(spelling, &self.settings.prices)?;
        check_priced(&self.settings, spelling, &*agent)?;
        agent.check(&self.place)?.map_or(Ok(()), |warning| self.recorder.warn(warning))?;
        if self.settings.limits.tokens.is_some() && !agent.about().counts_tokens {
            self.recorder
                .warn(format!("--max-tokens cannot count the calls of {spelling}, which reports no tokens."))?;
        }
        agents.insert(spelling.to_owned(), agent.clone());
        Ok(agent)
    }

    /// An agent and what pays for it, for the banner.
    pub fn describe(&self, spelling: &str) -> Result<String> {
        let name = crate::text::one_line(&self.mask(spelling), 80);
        match self.settings.cluster {
            Some(_) if name.is_empty() => Ok("each worker's own".to_owned()),
            Some(_) => Ok(format!("{name} (paid by the machine that it runs on)")),
            None => Ok(format!("{name} (paid by {})", self.agent(spelling)?.about().credential)),
        }
    }

    /// Fails once a budget is used up.
    pub fn check_budget(&self) -> Result<(), Ending> {
        self.recorder.state(|state| state.budget_ending(jiff::Timestamp::now())).map_or(Ok(()), Err)
    }

    pub fn rules(&self) -> &Rules {
        &self.catalog.rules
    }

    /// A new file for the full output of a call or a check.
    pub fn transcript(&self, of: &str) -> PathBuf {
        self.evidence("transcripts", of).with_added_extension("log")
    }

    /// A new name in one of the loop's folders. Names sort by time.
    pub fn evidence(&self, folder: &str, of: &str) -> PathBuf {
        let moment = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f");
        self.recorder.dir.join(folder).join(format!("{moment}-{of}"))
    }

    pub fn mask(&self, text: &str) -> String {
        self.place.secrets.mask(text)
    }
}
