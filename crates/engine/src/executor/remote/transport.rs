//! The git remote that code travels through. A message is a commit with a JSON file, and the code as its parents.

use crate::{
    Error, Result,
    calls::Control,
    executor::lock,
    git::{Git, Repo},
    journal::Recorder,
    model::Cluster,
    text,
};
use fs_err as fs;
use serde::{Serialize, de::DeserializeOwned};
use std::{
    collections::BTreeMap,
    path::Path,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

const MESSAGE_FILE: &str = "letter.json";
const ENCLOSED: &str = "evidence";

/// Files go in and come out as they are, and never as links.
const PLAIN_FILES: [&str; 4] =
    ["core.autocrlf=false", "core.attributesFile=/dev/null", "core.sparseCheckout=false", "core.symlinks=false"];

pub(crate) struct Transport {
    pub repo: Repo,
    pub remote: String,
    pub queue: String,
    /// Of two gits that make the same folder at once, one fails.
    unpacking: Mutex<()>,
}

impl Transport {
    /// Finds the remote, and makes sure that it takes refs under `refs/ralph/`.
    pub fn open(repo: &Repo, cluster: &Cluster) -> Result<Self> {
        let remotes = repo.git.text(&["remote"])?;
        let remote = match (cluster.remote.as_deref(), &remotes.lines().collect::<Vec<_>>()[..]) {
            (None, [only]) => only,
            (named, remotes) => match named.unwrap_or("origin") {
                name if remotes.contains(&name) => name,
                name => {
                    return Err(Error::new(
                        format!("{} has no git remote {name} for the code to travel through", repo.root.display()),
                        "Add one that every machine can push to with `git remote add origin URL`, or give --git-remote.",
                    ));
                }
            },
        };
        let url = repo.git.text(&["remote", "get-url", "--", remote])?;
        let url = repo.root.join(&url).canonicalize().map_or(url, |path| path.to_string_lossy().into_owned());
        let queue = cluster.queue.clone().unwrap_or_else(|| queue_for(&url));
        let transport = Self {
            repo: repo.clone().signed_by_ralph(),
            remote: remote.to_owned(),
            queue,
            unpacking: Mutex::default(),
        };
        transport.probe(None)?;
        Ok(transport)
    }

    /// A remote takes a shallow clone's commits only if it has the history beneath them.
    pub fn check_history(&self) -> Result<()> {
        let Some(head) = self.repo.head()?.filter(|_| self.repo.common_dir.join("shallow").exists()) else {
            return Ok(());
        };
        self.probe(Some(&head))
            .map_err(|error| Error::new(error.cause, "This clone is shallow: `git fetch --unshallow`."))
    }

    fn probe(&self, parent: Option<&str>) -> Result<()> {
        let message = format!("Can Ralph push here? {} {}", jiff::Timestamp::now(), std::process::id());
        let probe = self.repo.commit_tree(&self.repo.git.text(&["mktree"])?, parent, &message, false)?;
        let name = Self::refs_of(&format!("probe-{probe}"));
        self.push(&[format!("{probe}:{name}")])?;
        self.push(&[format!(":{name}")])
    }

    /// The folder of refs for a loop, or for one of its tickets.
    pub fn refs_of(id: &str) -> String {
        format!("refs/ralph/fleet/{id}")
    }

    /// Commits `message`, and with it the files in the folder `enclosed`, which are moved away.
    pub fn commit(
        &self,
        message: &impl Serialize,
        enclosed: Option<&Path>,
        parents: &[&str],
        near: &Path,
    ) -> Result<String> {
        fs::create_dir_all(near)?;
        let scratch = tempfile::tempdir_in(near)?;
        let files = scratch.path().join("files");
        fs::create_dir(&files)?;
        fs::write(files.join(MESSAGE_FILE), serde_json::to_vec(message).map_err(std::io::Error::from)?)?;
        enclosed.map_or(Ok(()), |folder| fs::rename(folder, files.join(ENCLOSED)))?;
        let git = self.git_on(&files, scratch.path());
        git.bytes(&plainly(&["add", "--all", "--force", "."]))?;
        self.repo.commit_tree(&git.text(&["write-tree"])?, parents.iter().copied(), "Ralph's own, in transit", false)
    }

    pub fn read<T: DeserializeOwned>(&self, commit: &str) -> Result<T> {
        let message = self.repo.git.bytes(&["cat-file", "blob", &format!("{commit}:{MESSAGE_FILE}")])?;
        serde_json::from_slice(&message).map_err(|error| {
            Error::new(
                format!("cannot read what another machine sent in {commit}: {error}"),
                "Run the same build of Ralph on every machine.",
            )
        })
    }

    /// Adds the files that came with a message to the folder `into`.
    pub fn unpack(&self, commit: &str, into: &Path) -> Result<()> {
        let _turn = lock(&self.unpacking);
        fs::create_dir_all(into)?;
        let scratch = tempfile::tempdir_in(into)?;
        let git = self.git_on(into, scratch.path());
        git.bytes(&plainly(&["read-tree", &format!("{commit}:{ENCLOSED}")]))?;
        git.bytes(&plainly(&["checkout-index", "--all", "--force"])).map(drop)
    }

    fn git_on(&self, files: &Path, scratch: &Path) -> Git {
        let git = self.repo.git.with("GIT_DIR", &self.repo.git_dir);
        git.with("GIT_WORK_TREE", files).with("GIT_INDEX_FILE", scratch.join("index"))
    }

    pub fn push(&self, words: &[String]) -> Result<()> {
        let push = ["push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", &self.remote];
        self.repo.git.reach(&push.into_iter().chain(words.iter().map(String::as_str)).collect::<Vec<_>>()).map(drop)
    }

    /// Makes the folder of refs `into` a copy of the ticket's on the remote. Returns its commits by their last names.
    pub fn fetch(&self, id: &str, into: &str) -> Result<BTreeMap<String, String>> {
        let refspec = format!("+{}/*:{into}/*", Self::refs_of(id));
        let only_these =
            ["--no-tags", "--no-prune-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="];
        let fetch = ["fetch", "--quiet", "--prune", "--no-auto-gc"];
        self.repo.git.reach(&[&fetch[..], &only_these, &[&self.remote, &refspec]].concat())?;
        let refs = self.repo.refs(&[into])?.into_iter();
        Ok(refs.map(|(name, commit)| (name.rsplit('/').next().unwrap_or_default().to_owned(), commit)).collect())
    }

    /// The remote's refs in the folder of `id`.
    pub fn list(&self, id: &str) -> Result<Vec<String>> {
        let listing =
            self.repo.git.reach(&["ls-remote", "--refs", &self.remote, &format!("{}/*", Self::refs_of(id))])?;
        Ok(listing.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned())).collect())
    }

    /// Deletes a folder of refs in this clone.
    pub fn forget(&self, folder: &str) -> Result<()> {
        self.repo.delete_refs(self.repo.refs(&[folder])?.into_keys())
    }

    /// A commit's only parent, that one's only parent, and the first one's tree.
    pub fn work_under(&self, commit: &str) -> Result<Option<[String; 3]>> {
        let asked = ["^@", "^^@", "^^{tree}"].map(|suffix| format!("{commit}{suffix}"));
        let answer = self.repo.git.ask(&["rev-parse", &asked[0], &asked[1], &asked[2]])?.unwrap_or_default();
        Ok(answer.lines().map(str::to_owned).collect::<Vec<_>>().try_into().ok())
    }
}

fn plainly<'a>(args: &[&'a str]) -> Vec<&'a str> {
    PLAIN_FILES.into_iter().flat_map(|setting| ["-c", setting]).chain(args.iter().copied()).collect()
}

/// The last two parts of the address, which are the same by SSH and by HTTPS, and hold no password.
fn queue_for(url: &str) -> String {
    let path = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
        None => url.split_once(':').map_or(url, |(_, path)| path),
    };
    let path = path.trim_end_matches('/');
    let mut parts: Vec<&str> =
        path.strip_suffix(".git").unwrap_or(path).rsplit('/').filter(|p| !p.is_empty()).collect();
    parts.truncate(2);
    parts.reverse();
    format!("ralph/{}", parts.join("/").to_lowercase())
}

/// Tries a call to the remote again for up to `limit`. Pushes side by side can fail on each other's locks.
pub(crate) fn with_retries<T>(
    recorder: &Recorder,
    control: &Control,
    limit: Duration,
    mut call: impl FnMut() -> Result<T>,
) -> Result<T> {
    const QUICK_TRIES: u32 = 3;
    let began = Instant::now();
    let mut tries = 0;
    loop {
        tries += 1;
        let error = match call() {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        if tries < QUICK_TRIES {
            thread::sleep(Duration::from_millis(100) * tries);
            continue;
        }
        if tries == QUICK_TRIES && !limit.is_zero() {
            recorder.warn(format!("{error}. Trying again for {}.", text::duration(limit)))?;
        }
        if began.elapsed() >= limit || control.sleep(Duration::from_secs(tries.min(15).into())).is_err() {
            return Err(error);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_files_of_returns_that_come_at_once_all_arrive() {
        let scratch = tempfile::tempdir().unwrap();
        let [root, enclosed] = ["repo", "enclosed"].map(|name| scratch.path().join(name));
        let deep = "transcripts/a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p";
        [&root, &enclosed.join(deep)].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        [root.join("file"), enclosed.join(deep).join("1.log")].iter().for_each(|file| fs::write(file, "text").unwrap());
        let mut env = ralph_exec::Env::current();
        env.set("GIT_CONFIG_GLOBAL", "/dev/null");
        env.set("GIT_CONFIG_NOSYSTEM", "1");
        Repo::create(&root, &env, "Start").unwrap();
        let repo = Repo::require(&root, &env).unwrap().signed_by_ralph();
        let transport = Transport { repo, remote: String::new(), queue: String::new(), unpacking: Mutex::default() };
        let commit = transport.commit(&"message", Some(&enclosed), &[], scratch.path()).unwrap();
        for round in 0..30 {
            let into = scratch.path().join(round.to_string());
            thread::scope(|scope| {
                (0..4).for_each(|_| drop(scope.spawn(|| transport.unpack(&commit, &into).unwrap())));
            });
            assert!(into.join(deep).join("1.log").exists());
        }
    }

    #[test]
    fn every_address_of_a_repository_gives_its_queue() {
        for url in [
            "git@forge.example:Team/shop.git",
            "ssh://git@forge.example:2222/team/shop",
            "https://token:secret@forge.example/team/shop.git/",
            "/srv/git/team/shop.git",
            "/srv/team/shop/.git",
        ] {
            assert_eq!(queue_for(url), "ralph/team/shop", "{url}");
        }
        assert_eq!(queue_for("https://user:secret@forge.example/shop.git"), "ralph/shop");
        assert_eq!(queue_for("git@forge.example:fork/shop.git"), "ralph/fork/shop");
    }
}
