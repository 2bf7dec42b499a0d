//! `ralph worker`: serves the attempts of loops on other machines.

use super::Exit;
use crate::{
    config::{Config, Flags},
    host::Here,
    options::WorkerOptions,
    output::{self, Tone},
    view,
};
#[cfg(feature = "cluster")]
use ralph_cluster::{default_name, serve};
use ralph_engine::{
    Error, Repo, Result,
    fleet::{self, Worker, WorkerSettings},
    text,
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub fn worker(here: &Here, clones: &[PathBuf], flags: &Flags) -> Exit {
    if !cfg!(feature = "cluster") {
        return Err(fleet::not_built().into());
    }
    here.catch_signals()?;
    let clones = if clones.is_empty() { std::slice::from_ref(&here.dir) } else { clones };
    let workers = clones.iter().map(|clone| open(here, &here.dir.join(clone), flags)).collect::<Result<Vec<_>>>()?;
    let ready = || {
        for worker in &workers {
            let WorkerSettings { name, jobs, cluster, .. } = &worker.settings;
            let (queue, address, jobs) = (worker.queue(), &cluster.address, text::count(jobs, "job"));
            let sandbox = &worker.sandbox;
            output::tell(
                Tone::Plain,
                &format!("{name} serves the queue {queue} at {address}: {jobs}, sandbox {sandbox}"),
            );
            worker.warnings.iter().for_each(|warning| warn(warning));
        }
    };
    let served = serve(&workers, &here.env, &here.control.cancel(), ready, warn);
    let closed = workers.iter().try_for_each(|worker| worker.close());
    Ok(served.and(closed).map(|()| 0)?)
}

fn warn(text: &str) {
    output::tell(Tone::Warning, &format!("warning: {text}"));
}

fn open(here: &Here, clone: &Path, given: &Flags) -> Result<Arc<Worker>> {
    let repo = Repo::require(clone, &here.env)?;
    let config = Config::read(&repo.root, here)?;
    // In `ralph.toml` these keys are meant for the loop, so a worker does not take them from there.
    let from_file = ["jobs", "agent", "name"].into_iter().fold(config.flags.clone(), Flags::without);
    let WorkerOptions { jobs, agent, name, json, cluster, sandbox } = given.clone().over(from_file).parse()?;
    let no_server = || Error::new("a worker needs a Temporal server", "Name it with --temporal ADDRESS.");
    let (name, cluster) = (name.unwrap_or_else(default_name), cluster.settings().ok_or_else(no_server)?);
    let settings = WorkerSettings { name, jobs, agent, cluster, sandbox: sandbox.settings() };
    Worker::open(&repo, settings, here.host(&config, view::live(here, json))).map(Arc::new)
}

#[cfg(not(feature = "cluster"))]
fn default_name() -> String {
    String::new()
}

#[cfg(not(feature = "cluster"))]
fn serve(_: &[Arc<Worker>], _: &ralph_exec::Env, _: &ralph_exec::Cancel, _: impl FnOnce(), _: fn(&str)) -> Result<()> {
    Err(fleet::not_built())
}
