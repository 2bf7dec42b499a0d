//! Before anything is spent: every problem that can be found without a call.

use super::{
    Goal, GoalEvent, GoalSettings, LONGEST_GOAL, Verify, gates,
    memory::Memory,
    places::{self, Places},
    tools::KnownTools,
};
use crate::{
    Error, Result,
    calls::{Host, Session, sandbox::Confinement},
    gates::integrity,
    git::Repo,
    journal::{Loop, Recorder, Store},
    loops,
    model::{Ending, Event, Settings, Start},
    text,
};
use ralph_agent::{Role, Rules, Server, Tool};
use ralph_exec::{Place, Policy};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

const WIDEST_ROUND: usize = 64;

/// Asks the user whether the generator may have the tool of this name, for this reason.
pub type Consent = Arc<dyn Fn(&str, &str) -> bool + Send + Sync>;

/// What to pursue.
pub struct GoalLaunch {
    pub store: Store,
    /// Where the goal was given.
    pub dir: PathBuf,
    /// The loop to carry on with, or else the name for a new one if the user gave one.
    pub existing: Option<Loop>,
    pub name: Option<String>,
    /// With no `agent`, the generator's is used, or else the first that is ready.
    pub settings: Settings,
    pub goal: GoalSettings,
    pub flags: serde_json::Value,
    /// The `[mcp.NAME]` tables.
    pub servers: BTreeMap<String, Server>,
    /// `None` when nobody is there to ask.
    pub consent: Option<Consent>,
}

pub(super) fn start(mut launch: GoalLaunch, host: &Host) -> Result<Goal, Ending> {
    if !launch.settings.more_agents.is_empty() {
        let hint = "Give one --agent, and others their roles with --generator, --critic and --judge.";
        return Err(Error::new("a goal takes one --agent, and several were given", hint).into());
    }
    check_goal(&launch.goal)?;
    let schema = launch.goal.schema.as_ref().map(gates::compile).transpose()?;
    let (store, is_new) = (launch.store.clone(), launch.existing.is_none());
    let recorder = loops::open(&store, launch.existing.take(), &host.view, || {
        let stem = text::first_words(&ralph_exec::Secrets::from_env(&host.env).mask(&launch.goal.text));
        loops::create(&store, launch.name.as_deref(), &stem, &launch.dir, None, &host.env)
    })?;
    let started = prepare(launch, schema, host, &recorder);
    if started.is_err() && is_new {
        loops::forget(&store, &recorder.of)?;
    }
    started
}

fn check_goal(goal: &GoalSettings) -> Result<()> {
    if goal.text.trim().is_empty() {
        Err(Error::new("the goal is empty", "Say what to write, as in: ralph goal \"Write a haiku about rain\""))
    } else if goal.text.len() > LONGEST_GOAL {
        Err(Error::new("the goal is over 1 MB", "Every call pays for it: shorten it."))
    } else if goal.width() > WIDEST_ROUND {
        let cause = format!("a round would have {} candidates, and {WIDEST_ROUND} is the most", goal.width());
        Err(Error::new(cause, "Lower --best-of or --beam: a round has their product."))
    } else {
        Ok(())
    }
}

fn prepare(
    launch: GoalLaunch,
    schema: Option<jsonschema::Validator>,
    host: &Host,
    recorder: &Arc<Recorder>,
) -> Result<Goal, Ending> {
    let GoalLaunch { store, dir, mut settings, mut goal, flags, servers, consent, .. } = launch;
    let repo = Repo::find(&dir, &host.env)?;
    let root = repo.as_ref().map_or(&dir, |repo| &repo.root);
    let mut rule_files = Vec::from([".claude/settings.json", ".claude/settings.local.json"].map(|f| root.join(f)));
    rule_files.retain(|file| file.is_file());
    let rules = Rules::read(&rule_files, root, &host.env)?;
    let mut catalog = host.catalog(&dir, rules.clone());
    if settings.agent.is_empty() {
        settings.agent = goal.generator.clone().map_or_else(|| catalog.first_ready(), Ok)?;
    }

    let mut named = Vec::new();
    let roles =
        [&mut goal.generator, &mut goal.critic, &mut settings.judge, &mut settings.planner, &mut settings.fallback];
    for agent in roles.into_iter().flatten().chain([&mut settings.agent]) {
        places::anchor(agent, &dir, &mut named);
    }
    catalog.named.values_mut().for_each(|agent| places::anchor(&mut agent.r#use, root, &mut named));
    let mut pinned = vec![root.join("ralph.toml")];
    if let Some(Verify::Command(command)) = &goal.verify {
        // A candidate that the verifier runs must not rewrite the verifier.
        pinned.extend(integrity::named_files(command, &dir, "".as_ref()).map(|file| dir.join(file)));
        named.extend(shlex::Shlex::new(command).filter_map(|word| places::file_named(&word, &dir)));
    }
    let servers =
        servers.into_iter().map(|(name, server)| Tool::Server { name, server: anchored(server, root, &mut named) });
    let tools = [Tool::Shell, Tool::Files].into_iter().chain(servers).chain(catalog.pi_extensions(root)).collect();

    let memory = Memory::of(&host.env).ok();
    let git = repo.iter().flat_map(|repo| ["config", "hooks"].map(|name| repo.common_dir.join(name)));
    let policy = Policy {
        read_only: git.chain(pinned).filter(|path| path.exists()).collect(),
        hide: memory.iter().map(Memory::dir).chain([store.dir().to_owned()]).collect(),
        ..Policy::default()
    };
    let confinement = Confinement::new(&settings.sandbox, policy, &rules, &host.env)?;
    let place = Place { sandbox: confinement.sandbox.clone(), ..host.place(&dir) };
    settings.goal = Some(GoalSettings { text: place.secrets.mask(&goal.text), ..goal.clone() });
    let goal = Goal {
        session: Session::new(recorder.clone(), settings, host, catalog, place),
        places: Places::new(dir.clone(), named, &recorder.dir),
        known_tools: KnownTools { tools, consent },
        memory: memory.filter(|_| !goal.no_memory),
        settings: goal,
        schema,
    };
    let is_new = recorder.state(|state| state.runs == 0);
    goal.begin(flags, &confinement)?;
    // What goes wrong here goes wrong for the first candidate too, and is dealt with then.
    is_new.then(|| goal.try_verifier_on_nothing().ok());
    Ok(goal)
}

/// The server with the project's files that it names made absolute, since it starts in another folder.
fn anchored(mut server: Server, root: &Path, named: &mut Vec<PathBuf>) -> Server {
    for word in server.args.iter_mut().chain([&mut server.command]) {
        if let Some(path) = places::file_named(word, root) {
            *word = path.to_string_lossy().into_owned();
            named.push(path);
        }
    }
    server
}

impl Goal {
    fn begin(&self, flags: serde_json::Value, confinement: &Confinement) -> Result<(), Ending> {
        let recorder = &self.session.recorder;
        self.settings.tools.iter().try_for_each(|tool| self.try_tool(tool))?;
        self.session.control.go_on()?;
        self.settings.verify.iter().try_for_each(|_| self.check_confined("--verify"))?;
        if let Some(Verify::Command(command)) = &self.settings.verify {
            self.session.check_installed(command)?;
        }
        let start = Start {
            name: recorder.of.name.clone(),
            banner: self.banner(confinement)?,
            settings: self.session.settings.clone(),
            flags,
            ..Start::default()
        };
        let is_new = recorder.state(|state| state.runs == 0);
        confinement.warnings.iter().try_for_each(|warning| recorder.warn(warning))?;
        recorder.record(Event::LoopStarted(Box::new(start)))?;
        if is_new && self.agent(Role::Generator) == self.agent(Role::Judge) {
            recorder.notice("The same model judges its own work. For a second opinion, give --judge another.")?;
        }
        for name in &self.settings.tools {
            if self.pursuit(|pursuit| pursuit.decided.get(name) != Some(&None)) {
                self.record(GoalEvent::ToolGranted { name: name.clone(), by: "--tool".to_owned() })?;
            }
        }
        Ok(())
    }

    /// Describing an agent also finds out whether it is ready.
    fn banner(&self, confinement: &Confinement) -> Result<Vec<(String, String)>> {
        let (session, settings, goal) = (&self.session, &self.session.settings, &self.settings);
        let mut lines = vec![("goal", text::one_line(&session.mask(&goal.text), 200))];
        for (role, agent) in [
            ("agent", Some(&settings.agent)),
            ("generator", goal.generator.as_ref()),
            ("critic", goal.critic.as_ref()),
            ("judge", settings.judge.as_ref()),
            ("planner", settings.planner.as_ref().filter(|_| goal.decompose)),
            ("fallback", settings.fallback.as_ref()),
        ] {
            lines.extend(agent.map(|agent| session.describe(agent)).transpose()?.map(|agent| (role, agent)));
        }
        let verifier = goal.verify.as_ref().map(|verify| match verify {
            Verify::Auto => "a verifier that a model writes".to_owned(),
            Verify::Command(command) => format!("`{}`", text::one_line(command, 100)),
        });
        let gates = [goal.schema.as_ref().map(|_| "the schema".to_owned()), verifier, Some("the judge".to_owned())];
        let limits = [
            Some(text::count(goal.rounds, "round")),
            (goal.width() > 1).then(|| format!("{} candidates a round", goal.width())),
            Some(settings.limits.cost.map_or("no cost limit".to_owned(), |cost| format!("${cost}"))),
            settings.limits.tokens.map(|tokens| text::count(tokens, "token")),
            settings.limits.time.map(text::duration),
        ];
        lines.push(("gates", text::some_of(gates.into_iter().flatten())));
        lines.push(("limits", text::some_of(limits.into_iter().flatten())));
        lines.push(("sandbox", confinement.describe()));
        Ok(lines.into_iter().map(|(label, value)| (label.to_owned(), value)).collect())
    }
}
