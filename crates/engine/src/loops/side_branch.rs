//! The side branch, `ralph-state/BRANCH`, on which a loop's state travels between clones.
//!
//! Each of its commits has the one file. Its parents are the versions that it replaces, and the saved work that it names.

use super::seen::{Seen, followed_branch};
use crate::{
    Error, Result,
    git::{self, Repo, head_ref},
    journal::Recorder,
    model::{Carried, Ending, Event, Kept, SIDE_BRANCHES, State, is_inside, own_ref},
    text,
};
use ralph_exec::{Env, Secrets};
use serde_json::Value;
use std::path::Path;

const FILE: &str = "loop.json";
const LARGEST_FILE: usize = 64 << 20;

pub(crate) struct SideBranch {
    repo: Repo,
    /// The loop's own branch.
    branch: String,
}

impl SideBranch {
    pub fn name_for(branch: &str) -> String {
        format!("{SIDE_BRANCHES}{branch}")
    }

    pub(super) fn new(repo: &Repo, branch: &str) -> Self {
        Self { repo: repo.clone().signed_by_ralph(), branch: branch.to_owned() }
    }

    /// `None` for a loop that has none: it has no branch, its plan is elsewhere, or it is one of several variants.
    pub fn of(recorder: &Recorder, repo: &Repo) -> Option<Self> {
        recorder.state(|state| {
            let travels = plan_name(recorder, state).is_some() && state.settings().variant.is_none();
            followed_branch(state).filter(|_| travels).map(|branch| Self::new(repo, branch))
        })
    }

    fn own_ref(&self) -> String {
        head_ref(&Self::name_for(&self.branch))
    }

    /// Its versions here and on the remotes: each one's ref and commit.
    pub(super) fn tips(&self) -> Result<Vec<(String, String)>> {
        let name = Self::name_for(&self.branch);
        let remote = self.repo.remote_branches()?.into_iter().filter(|branch| branch.name == name);
        let here = self.repo.tip_of(&name)?.map(|commit| (self.own_ref(), commit));
        Ok(here.into_iter().chain(remote.map(|branch| (branch.tracking_ref(), branch.commit))).collect())
    }

    /// Those that have something which the loop has not dealt with.
    fn unseen(&self, seen: &Seen) -> Result<Vec<(String, String)>> {
        let mut unseen = Vec::new();
        for (name, commit) in self.tips()?.into_iter().filter(|(_, commit)| !seen.knows(commit)) {
            if !seen.side.as_ref().map_or(Ok(false), |side| self.repo.is_ancestor(&commit, side))? {
                unseen.push((name, commit));
            }
        }
        Ok(unseen)
    }

    pub(super) fn read(&self, commit: &str) -> Result<Carried> {
        let name = Self::name_for(&self.branch);
        let unreadable = |why: String| {
            let hint = format!("Upgrade Ralph. If that does not help, delete {name} here and on the remote.");
            Error::new(format!("the loop's state on {name} cannot be read: {why}"), hint)
        };
        let text = self.repo.git.at_most(LARGEST_FILE, &["cat-file", "blob", &format!("{commit}:{FILE}")]);
        let text =
            text.map_err(|error| unreadable(error.cause))?.ok_or_else(|| unreadable("it is over 64 MB".into()))?;
        let mut carried: Carried = serde_json::from_str(&text).map_err(|error| unreadable(error.to_string()))?;
        carried.confine();
        Ok(carried)
    }

    /// Gives the saved work that came with `carried` its refs here.
    pub(super) fn keep_saved_work(&self, carried: &Carried) -> Result<()> {
        carried.saved.iter().try_for_each(|(name, commit)| self.repo.git.ask(&["update-ref", name, commit]).map(drop))
    }

    /// Takes in what other clones have said or done. Returns what the user should know of the rest.
    pub(super) fn take_in(&self, recorder: &Recorder, env: &Env) -> Result<Vec<String>> {
        let (mut seen, mut remarks, mut has_news) = (Seen::read(&recorder.dir).unwrap_or_default(), Vec::new(), false);
        seen.waiting.clear();
        for (name, commit) in self.unseen(&seen)? {
            let (theirs, mut ours) = (self.read(&commit)?, self.carried(recorder, None)?);
            // What was there before the loop first wrote to it is an earlier loop's.
            let is_its =
                theirs.plan == ours.plan && (seen.lacks_side || seen.side.is_some() && theirs.name == ours.name);
            if is_its && self.lacks(theirs.head.as_deref())? {
                remarks.push(format!("{name} has news of the loop, which waits until you pull {}.", self.branch));
                seen.waiting.push(commit);
                continue;
            }
            if is_its {
                let base =
                    seen.side.as_ref().map(|side| self.repo.git.ask(&["merge-base", side, &commit])).transpose()?;
                let common = base.flatten().and_then(|it| self.read(&it).ok()).unwrap_or_else(|| ours.untouched());
                self.keep_saved_work(&theirs)?;
                ours.merge(&common, theirs);
                recorder.record(Event::LoopCarried(Box::new(Carried { flags: Default::default(), ..ours })))?;
                (has_news, seen.lacks_side) = (true, false);
            }
            seen.passed.push(commit);
        }
        seen.write(&recorder.dir)?;
        has_news.then(|| self.save(recorder, None, env)).transpose().map(|_| remarks)
    }

    /// Refuses a run that would do again what another clone has done or answered.
    pub fn check_is_pulled(&self, recorder: &Recorder) -> Result<()> {
        let waiting = Seen::read(&recorder.dir).unwrap_or_default().waiting;
        let Some((name, _)) = self.tips()?.into_iter().find(|(_, commit)| waiting.contains(commit)) else {
            return Ok(());
        };
        let (branch, name) = (text::quoted(self.branch.as_ref()), text::quoted(name.as_ref()));
        Err(Error::new(
            format!("another clone has added to the loop, and {branch} here lacks its commits"),
            format!("Pull {branch} first. To go on without them: git update-ref -d {name}"),
        ))
    }

    /// The command that gives the loop to other clones, if a remote lacks some of it. With `anywhere`, that may be a
    /// remote that has none of it yet.
    pub fn push_command(&self, anywhere: bool) -> Result<Option<String>> {
        let (name, mut unpushed, mut remote) = (Self::name_for(&self.branch), Vec::new(), None);
        for branch in [&self.branch, &name] {
            let (here, there) = (self.repo.tip_of(branch)?, self.repo.remote_branch(branch)?);
            let is_new = here.is_some() && here.as_ref() != there.as_ref().map(|it| &it.commit);
            unpushed.extend(is_new.then_some(&**branch));
            remote = remote.or(there);
        }
        let remote = remote.or(self.repo.remote_branches()?.into_iter().next().filter(|_| anywhere));
        let Some(remote) = remote.filter(|_| !unpushed.is_empty()) else { return Ok(None) };
        Ok(shlex::try_join(["git", "push", &remote.remote].into_iter().chain(unpushed)).ok())
    }

    /// Whether a remote's version of the loop's branch has the commit `head`, and the one here does not.
    fn lacks(&self, head: Option<&str>) -> Result<bool> {
        let (Some(head), Some(remote)) = (head, self.repo.remote_branch(&self.branch)?) else { return Ok(false) };
        Ok(self.repo.is_ancestor(head, &remote.commit)? && !self.repo.contains(&self.branch, head)?)
    }

    /// Writes the loop's state as it is, or as it will be with this `ending`.
    pub fn save(&self, recorder: &Recorder, ending: Option<&Ending>, env: &Env) -> Result<()> {
        let mut seen = Seen::read(&recorder.dir).unwrap_or_default();
        if seen.side.is_some() {
            let mut unseen = self.unseen(&seen)?.into_iter().filter(|(_, commit)| !seen.waiting.contains(commit));
            unseen.try_for_each(|(name, commit)| self.set_aside(recorder, &name, &commit))?;
        }
        let mut carried = self.carried(recorder, ending)?;
        for name in self.drop_work_with_secrets(&mut carried, &seen, env)?.iter().filter(|_| ending.is_some()) {
            recorder.warn(format!("{name} may hold a secret, so other clones do not get that work."))?;
        }
        let git = &self.repo.git;
        let blob = git::line(&git.feed(&["hash-object", "-w", "--stdin"], masked(carried.clone(), env)?)?);
        let tree = git::line(&git.feed(&["mktree"], format!("100644 blob {blob}\t{FILE}\n"))?);

        let mut tips: Vec<String> = self.tips()?.into_iter().map(|(_, commit)| commit).collect();
        tips.retain(|commit| !seen.waiting.contains(commit));
        if tips.len() > 1 {
            let args = ["merge-base", "--independent"].into_iter().chain(tips.iter().map(String::as_str));
            tips = git.text(&args.collect::<Vec<_>>())?.lines().map(str::to_owned).collect();
        }
        let commit = match &tips[..] {
            [only] if self.repo.tree_of(Some(only))? == tree => only.clone(),
            _ => {
                let parents = tips.iter().chain(carried.saved.values()).map(String::as_str);
                self.repo.commit_tree(
                    &tree,
                    parents,
                    &format!("The state of the loop on {} [skip ci]", self.branch),
                    false,
                )?
            }
        };
        // The note comes first, so that after a crash the new commit is not taken for another clone's.
        (seen.side, seen.passed) = (Some(commit.clone()), Vec::new());
        seen.write(&recorder.dir)?;
        git.bytes(&["update-ref", &self.own_ref(), &commit]).map(drop)
    }

    /// No gate has passed saved work, and a commit cannot be masked. Returns the refs that stay behind.
    fn drop_work_with_secrets(&self, carried: &mut Carried, seen: &Seen, env: &Env) -> Result<Vec<String>> {
        let earlier = seen.side.as_ref().filter(|_| !carried.saved.is_empty()).and_then(|side| self.read(side).ok());
        let (read, secrets, mut dropped) = (earlier.unwrap_or_default().saved, Secrets::from_env(env), Vec::new());
        for (name, commit) in carried.saved.iter().filter(|(name, commit)| read.get(*name) != Some(commit)) {
            let diff = self.repo.git.at_most(LARGEST_FILE, &["diff-tree", "-p", "-U0", "--text", "--root", commit])?;
            let added =
                diff.map(|diff| diff.lines().filter_map(|it| it.strip_prefix('+')).collect::<Vec<_>>().join("\n"));
            dropped.extend(added.is_none_or(|added| secrets.mask(&added) != added).then(|| name.clone()));
        }
        carried.saved.retain(|name, _| !dropped.contains(name));
        carried.confine();
        Ok(dropped)
    }

    /// An agent can write refs, so what came to one since the loop last looked is not taken for the user's word.
    fn set_aside(&self, recorder: &Recorder, name: &str, commit: &str) -> Result<()> {
        if name == self.own_ref() {
            let (kept, side) =
                (own_ref(&recorder.of.name, &format!("state-{commit:.8}")), Self::name_for(&self.branch));
            self.repo.git.bytes(&["update-ref", &kept, commit])?;
            let restore = format!("git branch -f {} {kept}", text::quoted(side.as_ref()));
            recorder.record(Event::WorkKept(Kept::new(format!("what came to {side} during the run"), restore)))?;
        }
        // The next fetch brings back what a remote really has.
        self.repo.delete_refs([name.to_owned()])
    }

    pub fn remove(&self) -> Result<()> {
        self.repo.delete_refs([self.own_ref()])
    }

    fn carried(&self, recorder: &Recorder, ending: Option<&Ending>) -> Result<Carried> {
        let (mut carried, plan) = recorder.state(|state| (Carried::of(state), plan_name(recorder, state)));
        (carried.plan, carried.head) = (plan.unwrap_or_default(), self.repo.tip_of(&self.branch)?);
        carried.ending = ending.cloned().or(carried.ending.take());
        if let Some(Value::String(prompt)) = carried.flags.get_mut("prompt").and_then(|values| values.get_mut(0)) {
            *prompt = crate::source::relative(Path::new(prompt), &recorder.of.checkout).to_string_lossy().into_owned();
        }
        let wanted: Vec<String> = carried.saved_refs().cloned().collect();
        if !wanted.is_empty() {
            carried.saved = self.repo.refs(&wanted.iter().map(String::as_str).collect::<Vec<_>>())?;
        }
        carried.confine();
        Ok(carried)
    }
}

/// What the loop works on, if another clone can have that too.
fn plan_name(recorder: &Recorder, state: &State) -> Option<String> {
    let file = recorder.of.plan.as_ref().filter(|plan| is_inside(plan));
    let source = state.settings().task_source().filter(|source| crate::source::travels(source));
    source.or(file.map(|plan| plan.to_string_lossy().into_owned()))
}

/// The file's text. A flag with a secret in it would not work once it was masked, so it stays behind.
fn masked(mut carried: Carried, env: &Env) -> Result<String> {
    let secrets = Secrets::from_env(env);
    carried.flags.retain(|flag, values| {
        let mut shown = values.clone();
        secrets.mask_json(&mut shown);
        carried.left_behind.extend((shown != *values).then(|| flag.clone()));
        shown == *values
    });
    let mut value = serde_json::to_value(carried).map_err(std::io::Error::from)?;
    secrets.mask_json(&mut value);
    Ok(format!("{value:#}\n"))
}
