//! Which repository on which forge a git remote is.

use crate::{Error, Result, git::Repo, model::Settings};
use ralph_exec::{Env, Job, Place};
use std::time::Duration;

/// Git names this in its error, which tells the agent why its push failed.
const NOWHERE: &str = "only-ralph-pushes://";

#[derive(Debug, Clone)]
pub(crate) struct Remote {
    /// Git's name for it.
    pub name: String,
    /// `None` is `gh`'s default.
    pub host: Option<String>,
    /// `OWNER/REPO`.
    pub repo: String,
}

impl Remote {
    /// The remote that git would push `branch` to.
    pub fn of(repo: &Repo, branch: &str, env: &Env) -> Result<Self> {
        let config = |key: &str| repo.git.ask(&["config", "--get", key]);
        let remotes = repo.git.text(&["remote"])?;
        let remotes: Vec<&str> = remotes.lines().collect();
        let wanted = [
            config(&format!("branch.{branch}.pushRemote"))?,
            config("remote.pushDefault")?,
            config(&format!("branch.{branch}.remote"))?,
            Some("origin".to_owned()),
            remotes.first().filter(|_| remotes.len() == 1).map(|&only| only.to_owned()),
        ];
        let Some(name) = wanted.into_iter().flatten().find(|name| remotes.contains(&name.as_str())) else {
            return Err(Error::new(
                "this repository has no remote to push to",
                "Add one with `git remote add origin URL`, or use --completion commit.",
            ));
        };
        // As it is written, and then as `insteadOf` rewrites it.
        let urls = [config(&format!("remote.{name}.url"))?, repo.git.ask(&["remote", "get-url", "--", &name])?];
        if let Some((host, repo, by_ssh)) = urls.iter().flatten().find_map(|url| parse(url)) {
            let host = if by_ssh && host != "github.com" { behind_alias(host, env) } else { host.to_owned() };
            return Ok(Self { name, host: Some(host), repo: repo.to_owned() });
        }
        let Some(named) = env.get("GH_REPO") else {
            return Err(Error::new(
                format!("the address of the remote {name} names no repository on GitHub"),
                format!("Mend it with `git remote set-url {name} URL`, or set GH_REPO to OWNER/REPO."),
            ));
        };
        let (host, repo) = match named.split_once('/') {
            Some((host, repo)) if repo.contains('/') => (Some(host.to_owned()), repo),
            _ => (None, named),
        };
        Ok(Self { name, host, repo: repo.to_owned() })
    }
}

/// Many prompts tell the agent to push, and its unproven commits would then stand in the way of the loop's.
/// Only this remote's address is diverted, so that tests may still push to repositories of their own.
pub(crate) fn without_pushing(
    mut place: Place,
    settings: &Settings,
    repo: &Repo,
    branch: &str,
    env: &Env,
) -> Result<Place> {
    // Without a remote, delivery stops the run.
    let Some(Ok(Remote { name: remote, .. })) = settings.opens_pull_request().then(|| Remote::of(repo, branch, env))
    else {
        return Ok(place);
    };
    let address = |key: &str| repo.git.ask(&["config", "--get", &format!("remote.{remote}.{key}")]);
    let url = address("url")?;
    // Git applies `pushInsteadOf` only to a remote that has no address of its own for pushing.
    let rules = [("insteadOf", address("pushurl")?.filter(|push| Some(push) != url.as_ref())), ("pushInsteadOf", url)];
    let mut settings = Vec::from_iter(env.get("GIT_CONFIG_PARAMETERS").map(str::to_owned));
    for (rule, url) in rules {
        settings.extend(url.map(|url| format!("'url.{NOWHERE}.{rule}={}'", url.replace('\'', r"'\''"))));
    }
    place.env.set("GIT_CONFIG_PARAMETERS", settings.join(" "));
    Ok(place)
}

/// The host, the repository, and whether it is reached by SSH.
fn parse(url: &str) -> Option<(&str, &str, bool)> {
    let (by_ssh, (authority, path)) = match url.split_once("://") {
        Some((scheme, rest)) => (scheme.contains("ssh"), rest.split_once('/')?),
        None => (true, url.split_once(':')?),
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let repo = path.trim_matches('/');
    let repo = repo.strip_suffix(".git").unwrap_or(repo);
    (is_name(host) && !host.starts_with('-') && is_full_name(repo)).then_some((host, repo, by_ssh))
}

/// People with two accounts give the host another name in SSH's settings.
fn behind_alias(alias: &str, env: &Env) -> String {
    let mut job = Job::new("ssh", ["-G", alias], &Place::new("/", env.clone()));
    job.timeout = Some(Duration::from_secs(10));
    let settings = job.output().map(|output| crate::git::line(&output.stdout)).unwrap_or_default();
    match settings.lines().find_map(|line| line.strip_prefix("hostname ")).unwrap_or(alias) {
        "ssh.github.com" => "github.com".to_owned(),
        host => host.to_owned(),
    }
}

pub(super) fn is_full_name(repo: &str) -> bool {
    repo.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

fn is_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn the_usual_addresses_are_read() {
        assert_eq!(parse("git@github.com:acme/app.git"), Some(("github.com", "acme/app", true)));
        assert_eq!(parse("ssh://git@example.com:2222/acme/app"), Some(("example.com", "acme/app", true)));
        assert_eq!(parse("https://me:secret@github.com/acme/app.js/"), Some(("github.com", "acme/app.js", false)));
        for other in ["/srv/app.git", "file:///acme/app", "../acme/app", "https://example.com/a/b/c"] {
            assert_eq!(parse(other), None, "{other}");
        }
    }
}
