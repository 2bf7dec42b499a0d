//! This process as the engine sees it: its folder, its environment and its signals.

use crate::{config::Config, output};
use ralph_engine::{Control, Error, Host, Outcome, Repo, Result, Store, View, hosted::HostedLoops, text};
use ralph_exec::Env;
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ},
    iterator::Signals,
};
use std::{
    io::IsTerminal,
    os::fd::AsFd,
    path::{Path, PathBuf},
    process,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

/// How long a clean stop may take, should git hang or nobody read the output.
const LONGEST_STOP: Duration = Duration::from_secs(20);

/// Where the command was given.
#[derive(Clone)]
pub struct Here {
    pub dir: PathBuf,
    pub env: Env,
    /// This is the process that `ralph start` leaves running.
    pub daemon: bool,
    pub control: Control,
    /// The checkout around `dir`, once a command about existing loops has found it.
    pub checkout: Option<Repo>,
}

impl Here {
    pub fn find(daemon: bool) -> Result<Self> {
        let env = Env::current();
        output::begin(&env, daemon);
        let gone = |error| Error::new(format!("cannot use the current folder: {error}"), "Change to one that exists.");
        Ok(Self {
            dir: std::env::current_dir().map_err(gone)?,
            env,
            daemon,
            control: Control::default(),
            checkout: None,
        })
    }

    pub fn repo(&self) -> Result<Option<Repo>> {
        self.checkout.clone().map_or_else(|| Repo::find(&self.dir, &self.env), |repo| Ok(Some(repo)))
    }

    pub fn store(&self) -> Result<Store> {
        self.checkout.as_ref().map_or_else(|| Store::find(&self.dir, &self.env), |repo| Ok(Store::of(repo)))
    }

    pub fn hosted_loops(&self) -> Result<HostedLoops> {
        Ok(HostedLoops { root: self.root()?, store: self.store()?, env: self.env.clone() })
    }

    /// The project's root: that of the repository, if there is one.
    pub fn root(&self) -> Result<PathBuf> {
        Ok(self.repo()?.map_or_else(|| self.dir.clone(), |repo| repo.root))
    }

    /// A path as the user would type it.
    pub fn show(&self, path: &Path) -> String {
        path.strip_prefix(&self.dir).unwrap_or(path).display().to_string()
    }

    /// The plan that was named, or else the only one here or at the project's root.
    pub fn plan(&self, named: Option<&Path>, root: &Path) -> Result<PathBuf> {
        if let Some(named) = named {
            let words = named.to_string_lossy();
            let has_ending = ["md", "json", "yaml", "yml"].iter().any(|it| words.ends_with(&format!(".{it}")));
            if words.contains(' ') && !has_ending && !self.dir.join(named).exists() {
                let words = crate::output::quoted(&text::one_line(&words, 200));
                let hint = format!("To have that done with no plan: ralph do {words}");
                return Err(Error::new(format!("there is no plan called {words}"), hint));
            }
            return Ok(self.dir.join(named));
        }
        let mut found =
            [&self.dir, root].into_iter().map(ralph_plan::find).find(|found| !found.is_empty()).unwrap_or_default();
        match found.pop() {
            Some(only) if found.is_empty() => Ok(self.dir.join(only)),
            Some(last) => Err(Error::new(
                format!(
                    "there are several plans: {}",
                    text::some_of(found.iter().chain([&last]).map(|plan| self.show(plan)))
                ),
                format!("Name the one you mean, such as {}.", self.show(&last)),
            )),
            None => Err(Error::new(
                "there is no plan here, such as prd.json, prd.md or plan.md",
                "Name one, as in `ralph run tasks.md`; a list of `- [ ] task` lines is enough. \
                 Or have one written: `ralph plan \"your idea\"`.",
            )),
        }
    }

    pub fn host(&self, config: &Config, view: View) -> Host {
        #[cfg(feature = "local")]
        let local_model = Some(crate::local::loader(&self.env, self.control.cancel()));
        #[cfg(not(feature = "local"))]
        let local_model = None;
        Host {
            env: self.env.clone(),
            program: std::env::current_exe().unwrap_or_else(|_| "ralph".into()),
            control: self.control.clone(),
            view: crate::notify::around(view, self),
            named_agents: config.agents.clone(),
            local_model,
            #[cfg(feature = "cluster")]
            fleet: Some(ralph_cluster::connect),
            #[cfg(not(feature = "cluster"))]
            fleet: None,
        }
    }

    /// Ends the run as soon as nobody reads `stream`, even while there is nothing to print.
    pub fn stop_when_unread(&self, stream: impl AsFd + IsTerminal + Send + 'static) {
        // A closed terminal is a signal, which `nohup` may have asked to ignore.
        if self.daemon || stream.is_terminal() {
            return;
        }
        let control = self.control.clone();
        thread::spawn(move || {
            if ralph_exec::wait_until_unread(stream) {
                control.interrupt(Outcome::Terminated);
            }
        });
    }

    /// From here on, a signal stops the work cleanly and a second Ctrl-C stops it at once.
    pub fn catch_signals(&self) -> Result<()> {
        static IS_CATCHING: AtomicBool = AtomicBool::new(false);
        if IS_CATCHING.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        // Under nohup the user has asked for the run to outlive the terminal.
        let hangup = (!ralph_exec::ignores_hangup()).then_some(SIGHUP);
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hangup))?;
        let control = self.control.clone();
        thread::spawn(move || {
            let mut interrupted = false;
            for signal in signals.forever() {
                match signal {
                    // What was started ends with this process, and the next run cleans up as after a crash.
                    SIGINT if interrupted => process::exit(Outcome::Interrupted.exit_code().into()),
                    SIGINT => {
                        interrupted = true;
                        stop(&control, Outcome::Interrupted);
                    }
                    // The write that went past a limit on file size fails, with a clearer message than death.
                    SIGXFSZ => {}
                    _ => stop(&control, Outcome::Terminated),
                }
            }
        });
        Ok(())
    }
}

fn stop(control: &Control, outcome: Outcome) {
    control.interrupt(outcome);
    thread::spawn(move || {
        thread::sleep(LONGEST_STOP);
        process::exit(outcome.exit_code().into());
    });
}
