//! `ralph demo`: the example project in a new folder, run for real.

use super::{Exit, run};
use crate::{
    config::Flags,
    host::Here,
    output::{self, Tone},
};
use include_dir::{Dir, include_dir};
use ralph_engine::{Error, Repo, Result};
use std::path::PathBuf;

static EXAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples/demo");
const SCRIPTED_AGENT: &str = include_str!("../../examples/demo-agent.sh");

pub fn demo(here: &Here, folder: Option<PathBuf>, scripted: bool, mut flags: Flags) -> Exit {
    if here.env.which("python3", &here.dir).is_none() {
        return Err(Error::new(
            "the demo's tests need python3, which is not on PATH",
            "Install Python 3 and run again.",
        )
        .into());
    }
    let dir = new_folder(here, folder)?;
    EXAMPLE.extract(&dir)?;
    Repo::create(&dir, &here.env, "Start the demo project")?;
    if scripted {
        // In git's folder it is no part of the project, and a resumed loop still finds it.
        let script = dir.join(".git/demo-agent.sh");
        fs_err::write(&script, SCRIPTED_AGENT)?;
        flags =
            flags.without("scripted").with("agent", &format!("cmd:sh {}", output::quoted(&script.to_string_lossy())));
    }
    let announce = if flags.has("json") { output::tell } else { output::say };
    announce(Tone::Strong, &format!("The demo project is in {}", dir.display()));

    // A small model needs more tries than the default, and has nothing to gain from reflection.
    let defaults = Flags::default().with("max-attempts", "5").with("reflect-every", "0");
    let exit = run::run(&Here { dir: dir.clone(), ..here.clone() }, None, flags.over(defaults))?;
    announce(Tone::Plain, &format!("That is in the demo's folder: `cd {}`", output::quoted(&dir.to_string_lossy())));
    Ok(exit)
}

fn new_folder(here: &Here, named: Option<PathBuf>) -> Result<PathBuf> {
    let Some(dir) = named.map(|named| here.dir.join(named)) else {
        return Ok(fs_err::canonicalize(tempfile::Builder::new().prefix("ralph-demo-").tempdir()?.keep())?);
    };
    fs_err::create_dir_all(&dir)?;
    if fs_err::read_dir(&dir)?.next().is_some() {
        return Err(Error::new(
            format!("{} is not empty", dir.display()),
            "Name a new folder, or leave the folder out.",
        ));
    }
    Ok(fs_err::canonicalize(dir)?)
}
