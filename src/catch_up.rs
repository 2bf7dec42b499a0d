//! Letting the loops here learn what has happened in git, and saying what they learnt.

use crate::{
    config::{Config, Flags},
    host::Here,
    options::RunOptions,
    output::{self, Tone},
};
use ralph_engine::{
    Completion, Repo, Result, Settings, Store,
    loops::{self, Adopter, Known},
};
use serde_json::{Value, json};
use std::path::Path;

/// For a command that reads a loop. It can still say what the journal has, so trouble here is only a warning.
pub fn with_git(here: &Here) {
    before(here, false);
}

/// For a command that starts a run. Only that may reach a remote.
pub fn before_run(here: &Here) {
    before(here, true);
}

fn before(here: &Here, may_fetch: bool) {
    let Ok(Some(repo)) = here.repo() else { return };
    let caught_up = with_adopter(here, &repo, |adopter| {
        let unfetched = if may_fetch { adopter.fetch_if_narrow()? } else { None };
        Ok(unfetched.into_iter().chain(loops::catch_up(adopter)?).collect::<Vec<_>>())
    });
    match caught_up {
        Ok(remarks) if remarks.is_empty() => {}
        Ok(remarks) => _ = output::tell(Tone::Plain, &remarks.join("\n")),
        // The command itself reports a journal that cannot be read.
        Err(_) if loops::list(&Store::of(&repo)).is_err() => {}
        Err(error) => drop(output::tell(Tone::Warning, &format!("warning: {error}. {}", error.hint))),
    }
}

/// The loop that another clone ran on `plan`, if a new one would do some of its work again.
pub fn loop_from_remote(here: &Here, repo: &Repo, plan: &Path, flags: &Flags) -> Result<Option<Known>> {
    let options: RunOptions = flags.parse()?;
    let is_one_loop = options.variants == 1 && !options.dry_run;
    let settings = options.settings();
    if repo.stand_in || !is_one_loop || settings.completion == Completion::OnlyEdit {
        return Ok(None);
    }
    let read = || settings.plan_hints().read(plan).ok();
    let said =
        with_adopter(here, repo, |it| it.adopt_for(plan, read, flags.value("name"), settings.branch.as_deref()))?;
    let Some(said) = said else { return Ok(None) };
    output::tell(Tone::Plain, &said);
    Ok(loops::list(&Store::of(repo))?.pop())
}

fn with_adopter<T>(here: &Here, repo: &Repo, act: impl FnOnce(&Adopter) -> Result<T>) -> Result<T> {
    let read_flags = |carried: Value| -> Result<(Value, Settings)> {
        let config = Config::read(&repo.root, here)?;
        let flags = config.personal.iter().fold(Flags::stored(&carried), |flags, own| flags.without(own));
        Ok((json!(flags), flags.over(config.flags).parse::<RunOptions>()?.settings()))
    };
    act(&Adopter { repo, env: &here.env, read_flags: &read_flags })
}
