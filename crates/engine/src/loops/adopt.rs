//! Taking on a loop that ran in another clone: from its side branch, or else from the receipts of its commits.

use super::{create, follow::Comparison, list, open, seen::Seen, side_branch::SideBranch};
use crate::{
    Result,
    dirs::folder_name,
    git::{Ledger, Repo, head_ref},
    journal::Store,
    model::{
        Board, Carried, Ending, Entry, Event, Outcome, SIDE_BRANCHES, Settings, Start, State, identity, is_inside,
    },
    policy,
    source::{self, Mirror},
    text,
};
use ralph_exec::Env;
use ralph_plan::{Plan, Status, Task};
use serde_json::{Value, json};
use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

/// Is given the flags that came with a loop. Returns those that it is to remember here, and the settings that it has.
pub type ReadFlags<'a> = &'a dyn Fn(Value) -> Result<(Value, Settings)>;

/// Each method returns what the user should be told, if it took a loop on.
pub struct Adopter<'a> {
    pub repo: &'a Repo,
    pub env: &'a Env,
    pub read_flags: ReadFlags<'a>,
}

/// A loop as git has it.
struct Arrival {
    branch: String,
    carried: Carried,
    /// The commit of the side branch that it came from, if it did.
    side: Option<String>,
}

impl Adopter<'_> {
    /// A clone of one branch alone lacks those of the loops, so before its first run they are fetched.
    pub fn fetch_if_narrow(&self) -> Result<Option<String>> {
        if !list(&Store::of(self.repo))?.is_empty() || !self.repo.is_narrow_clone()? {
            return Ok(None);
        }
        let fetched = self.repo.git.fetch_matching("origin", &["ralph/*", &format!("{SIDE_BRANCHES}*")]);
        Ok(fetched.err().map(|error| format!("Whether origin has a loop to go on with is not known: {error}")))
    }

    /// Takes on the loop of the branch that is checked out.
    pub(super) fn adopt_checked_out(&self, branch: &str) -> Result<Option<String>> {
        let is_known_elsewhere =
            self.repo.remote_branch(branch)?.is_some() || !SideBranch::new(self.repo, branch).tips()?.is_empty();
        let arrival = if is_known_elsewhere { self.arrival(branch)? } else { None };
        arrival.map(|arrival| self.adopt(arrival)).transpose()
    }

    /// Takes on a loop that a remote has, if a new one on the plan at `path` would do some of its work again. `name` and `branch`
    /// are what the user asked for.
    pub fn adopt_for(
        &self,
        path: &Path,
        read_plan: impl FnOnce() -> Option<Plan>,
        name: Option<&str>,
        branch: Option<&str>,
    ) -> Result<Option<String>> {
        let remote = self.repo.remote_branches()?;
        let Some(plan) = (!remote.is_empty()).then(read_plan).flatten() else { return Ok(None) };
        let (remote, branch) = (remote.into_iter().map(|it| it.name), branch.or(plan.branch.as_deref()));
        let of_loop = |name: String| match name.strip_prefix(SIDE_BRANCHES) {
            Some(branch) => Some(branch.to_owned()),
            None => (name.starts_with("ralph/") || Some(&*name) == branch).then_some(name),
        };
        let branches: BTreeSet<String> =
            remote.filter_map(of_loop).filter(|it| branch.is_none_or(|b| b == it)).collect();
        let (path, mut best) = (source::relative(path, &self.repo.root), None);
        let open: HashSet<_> = plan.tasks.iter().filter(|task| task.status == Status::Open).map(identity).collect();
        for branch in &branches {
            let Some(arrival) = self.arrival(branch)? else { continue };
            let carried = &arrival.carried;
            let begun = carried.cards.iter().filter(|card| card.gated || card.held.is_some() || card.feedback.undone);
            let count = begun.filter(|card| open.contains(&identity(&card.task))).count();
            // The branch of a loop that landed work is gone when that work was merged or thrown away.
            let is_there = carried.cards.iter().all(|card| !card.gated) || self.tip(branch)?.is_some();
            let fits = Path::new(&carried.plan) == path && name.is_none_or(|name| name == carried.name) && is_there;
            if fits && count > best.as_ref().map_or(0, |(most, _)| *most) {
                best = Some((count, arrival));
            }
        }
        best.map(|(_, arrival)| self.adopt(arrival)).transpose()
    }

    fn tip(&self, branch: &str) -> Result<Option<String>> {
        Ok(self.repo.tip_of(branch)?.or(self.repo.remote_branch(branch)?.map(|remote| remote.commit)))
    }

    /// `None` also when the loop is one that this clone has, or has had.
    fn arrival(&self, branch: &str) -> Result<Option<Arrival>> {
        let (store, side_branch) = (Store::of(self.repo), SideBranch::new(self.repo, branch));
        let mut side: Option<String> = None;
        for (_, commit) in side_branch.tips()? {
            if side.as_ref().map_or(Ok(true), |older| self.repo.is_ancestor(older, &commit))? {
                side = Some(commit);
            }
        }
        if side.is_none() && self.repo.is_default(branch)?
            || put_away_mark(&store, branch).exists()
            || self.repo.was_moved_by_ralph(branch)?
            || list(&store)?.iter().any(|known| known.state.start.branch.as_deref() == Some(branch))
        {
            return Ok(None);
        }
        let carried = match &side {
            Some(commit) => Some(side_branch.read(commit)?),
            None => self.read_receipts(branch)?,
        };
        let has_plan = |it: &Carried| match source::named(it.plan.as_ref()) {
            Some(source) => source::travels(source),
            None => is_inside(it.plan.as_ref()),
        };
        Ok(carried.filter(has_plan).map(|carried| Arrival { branch: branch.to_owned(), carried, side }))
    }

    /// What the commits alone say of a loop.
    fn read_receipts(&self, branch: &str) -> Result<Option<Carried>> {
        let (repo, base) = (self.repo, self.repo.default_branch()?);
        let Some(tip) = self.tip(branch)?.filter(|_| base.is_some() || branch.starts_with("ralph")) else {
            return Ok(None);
        };
        let mut before = Vec::new();
        if let Some(base) = &base {
            before.extend(repo.tip_of(base)?.into_iter().chain(repo.remote_branch(base)?.map(|it| it.commit)));
        }
        let before: Vec<&str> = before.iter().map(String::as_str).collect();
        let Some(last) = Ledger::read(&repo.git, &tip, &before)?.standing.pop() else { return Ok(None) };
        let (receipt, plan_path) = (&last.receipt, PathBuf::from(&last.receipt.plan));
        let Some(text) = repo.file_at(&tip, &plan_path)? else { return Ok(None) };
        let Ok(plan) = (self.read_flags)(json!({}))?.1.plan_hints().parse(&plan_path, &text) else { return Ok(None) };

        let mut state = State::default();
        let apply = |state: &mut State, event| state.apply(&Entry::new(event, jiff::Timestamp::now()));
        apply(&mut state, Event::PlanRead { tasks: plan.tasks, checks: plan.checks });
        let comparison = Comparison::new(repo, &state, &plan_path, &tip, &before)?;
        for event in if before.is_empty() { comparison.all_new() } else { comparison }.events(&state.board)? {
            apply(&mut state, Event::Feedback(event));
        }
        let flags = [("dir", Some(&receipt.dir).filter(|dir| !dir.is_empty())), ("setup", receipt.setup.as_ref())];
        let stem = plan_path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Some(Carried {
            name: text::slug(branch.strip_prefix("ralph/").unwrap_or(&stem)),
            plan: receipt.plan.clone(),
            head: Some(tip),
            flags: flags.into_iter().filter_map(|(flag, value)| Some((flag.to_owned(), json!([value?])))).collect(),
            found_checks: receipt.project_checks.clone(),
            ending: policy::ready(&state.board).is_empty().then(|| policy::verdict(&state)),
            iteration: state.board.grades().count() as u32,
            ..Carried::of(&state)
        }))
    }

    fn adopt(&self, Arrival { branch, mut carried, side }: Arrival) -> Result<String> {
        let (repo, store) = (self.repo, Store::of(self.repo));
        if let Some(Value::String(prompt)) = carried.flags.get_mut("prompt").and_then(|values| values.get_mut(0)) {
            *prompt = repo.root.join(&prompt).to_string_lossy().into_owned();
        }
        let (flags, mut settings) = (self.read_flags)(std::mem::take(&mut carried.flags).into())?;
        settings.set_task_source(source::named(carried.plan.as_ref()));
        settings.work = carried.work.take();
        let tasks: Vec<Task> = carried.cards.iter().filter(|card| !card.repair).map(|card| card.task.clone()).collect();
        let plan = match settings.task_source() {
            Some(source) => write_mirror(&store, &source, &tasks)?,
            None => PathBuf::from(&carried.plan),
        };
        if let Some(remote) = repo.remote_branch(&branch)?.filter(|_| !repo.has_branch(&branch).unwrap_or(true))
            && repo.git.ask(&["branch", "--quiet", "--track", "--", &branch, &remote.tracking_ref()])?.is_none()
        {
            // Git tracks only the branches that the clone was made to fetch.
            repo.git.bytes(&["update-ref", &head_ref(&branch), &remote.commit, ""])?;
        }
        SideBranch::new(repo, &branch).keep_saved_work(&carried)?;

        let enter = || create(&store, None, &text::one_line(&carried.name, 80), &repo.root, Some(&plan), self.env);
        let recorder = open(&store, None, &(Arc::new(|_: &Entry, _: &State| {}) as _), enter)?;
        let (name, checks) = (recorder.of.name.clone(), carried.plan_checks.clone());
        let remote = repo.remote_branch(&branch)?.map_or("origin".to_owned(), |it| it.remote);
        let said = describe(&name, &branch, &carried, side.is_none().then_some(&*remote));
        let start = Start {
            name,
            settings,
            flags,
            branch: Some(branch.clone()),
            base: carried.base.clone(),
            ..Start::default()
        };
        let ending = carried.ending.clone().unwrap_or_else(|| Ending::new(Outcome::Paused, "it ran in another clone"));
        let (branch, head) = (Some(branch), carried.head.clone());
        Seen { branch, head, lacks_side: side.is_none(), side, ..Seen::default() }.write(&recorder.dir)?;
        let events = [
            Event::PlanRead { tasks, checks },
            Event::LoopCarried(Box::new(carried)),
            Event::LoopStarted(Box::new(start)),
        ];
        events.into_iter().try_for_each(|event| recorder.record(event))?;
        recorder.finish(ending);
        Ok(said)
    }
}

fn write_mirror(store: &Store, source: &str, tasks: &[Task]) -> Result<PathBuf> {
    let path = source::new_mirror_path(store, source)?;
    fs_err::create_dir_all(path.with_file_name(""))?;
    Ok(fs_err::write(&path, Mirror::text(tasks)).map(|()| path)?)
}

/// `side_is_on` names the remote, if the side branch is not here.
fn describe(name: &str, branch: &str, carried: &Carried, side_is_on: Option<&str>) -> String {
    let (done, total) = Board::progress_of(&carried.cards);
    let mut said =
        format!("Took up the loop {name} on {branch}, which ran in another clone: {done} of {total} tasks done.");
    if let Some(remote) = side_is_on {
        let side = SideBranch::name_for(branch);
        let fetch = shlex::try_join(["git", "fetch", remote, &format!("{side}:{side}")]).unwrap_or_default();
        said.push_str(&format!(" Its questions and notes are on {side}, which this clone lacks: `{fetch}`."));
    }
    if !carried.left_behind.is_empty() {
        let flags = text::some_of(carried.left_behind.iter().map(|flag| format!("--{flag}")));
        said.push_str(&format!(" These flags stayed behind, so give them again if you want them: {flags}."));
    }
    said
}

/// A file that keeps a loop which was put away here from being taken on again.
pub(super) fn put_away_mark(store: &Store, branch: &str) -> PathBuf {
    store.dir().join("put-away").join(folder_name(branch.as_ref()))
}
