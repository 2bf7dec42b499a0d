//! Settles ids, looks dependencies up and refuses cycles.

use crate::draft::{Draft, Group, Reference};
use crate::source::Source;
use crate::{Error, MAX_DEPENDENCIES, MAX_ID_BYTES, Task};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub fn link(source: &Source, drafts: &mut [Draft], groups: &[Group]) -> Result<(), Error> {
    let scoped = scope_numbers(drafts);
    settle_ids(source, drafts)?;
    let names = Names::new(source, drafts, groups, scoped);
    let needs = names.needs(groups)?;
    if let Some(cycle) = cycle(&needs) {
        let mut ids: Vec<_> = cycle.iter().take(20).map(|&index| drafts[index].task.id.as_str()).collect();
        ids.extend((cycle.len() > ids.len()).then_some("…"));
        let cause = format!("the dependencies form a cycle: {} -> {}", ids.join(" -> "), ids[0]);
        return Err(source.error(drafts[cycle[0]].at, cause, "Remove one of these dependencies."));
    }
    let mut superseded = vec![Vec::new(); drafts.len()];
    for (index, draft) in drafts.iter().enumerate() {
        for reference in &draft.supersedes {
            superseded[index].extend(names.find(index, reference, "supersedes")?);
        }
    }
    for (index, (needs, superseded)) in needs.iter().zip(&superseded).enumerate() {
        let ids = |tasks: &[usize]| tasks.iter().map(|&other| drafts[other].task.id.clone()).collect::<Vec<_>>();
        (drafts[index].task.depends_on, drafts[index].task.supersedes) = (ids(needs), ids(superseded));
    }
    Ok(())
}

/// Where each list counts from 1 again, the second task of the third list becomes `3.2`.
fn scope_numbers(drafts: &mut [Draft]) -> bool {
    let numbered = |draft: &Draft| draft.task.id.parse::<u64>().is_ok();
    let mut scopes = HashMap::new();
    let restarts = drafts
        .iter()
        .filter(|draft| numbered(draft))
        .any(|draft| *scopes.entry(&draft.task.id).or_insert(&draft.scope) != &draft.scope);
    for draft in drafts.iter_mut().filter(|draft| restarts && numbered(draft)) {
        if let Some(scope) = &draft.scope {
            draft.task.id = format!("{scope}.{}", draft.task.id);
        }
    }
    restarts
}

fn settle_ids(source: &Source, drafts: &mut [Draft]) -> Result<(), Error> {
    let mut taken = HashMap::new();
    for draft in drafts.iter().filter(|draft| !draft.task.id.is_empty()) {
        if draft.task.id.len() > MAX_ID_BYTES {
            let cause = format!("this task's id is longer than {MAX_ID_BYTES} bytes");
            return Err(source.error(draft.at, cause, "Shorten it."));
        }
        if let Some(first) = taken.insert(draft.task.id.clone(), draft.at) {
            let line = source.line_index(first) + 1;
            let cause = format!("duplicate id {:?}, which the task on line {line} has too", draft.task.id);
            return Err(source.error(draft.at, cause, "Give each task an id of its own."));
        }
    }
    for (index, Draft { task, at, .. }) in drafts.iter_mut().enumerate() {
        task.line = source.line_index(*at) + 1;
        task.named = !task.id.is_empty();
        if !task.named {
            task.id = (index + 1).to_string();
            while taken.contains_key(&task.id) {
                task.id.push('b');
            }
        }
    }
    Ok(())
}

/// Names in lower case, with the tasks they stand for. `None` for a name that several go by.
type LooseNames = HashMap<String, Option<Range<usize>>>;

fn loose<'a>(names: impl Iterator<Item = (&'a String, Range<usize>)>) -> LooseNames {
    let mut loose = LooseNames::new();
    for (name, tasks) in names {
        loose.entry(name.to_lowercase()).or_insert(Some(tasks.clone())).take_if(|known| *known != tasks);
    }
    loose
}

struct Names<'a> {
    source: &'a Source<'a>,
    drafts: &'a [Draft],
    scoped: bool,
    ids: HashMap<&'a str, usize>,
    groups: LooseNames,
    /// Ids and titles. Most plans give exact ids and never need these.
    tasks: OnceCell<[LooseNames; 2]>,
}

impl<'a> Names<'a> {
    fn new(source: &'a Source<'a>, drafts: &'a [Draft], groups: &[Group], scoped: bool) -> Self {
        let groups = loose(groups.iter().flat_map(|group| group.names.iter().map(|name| (name, group.tasks.clone()))));
        let ids = drafts.iter().enumerate().map(|(index, draft)| (draft.task.id.as_str(), index)).collect();
        Self { source, drafts, scoped, ids, groups, tasks: OnceCell::new() }
    }

    /// The tasks that a reference in the task `from` stands for.
    fn find(&self, from: usize, reference: &Reference, verb: &str) -> Result<Range<usize>, Error> {
        let draft = &self.drafts[from];
        let found = self.look_up(draft, &reference.name);
        if !reference.must_exist {
            // A number in prose need not be a position, and prose that names the task or its parent is no cycle.
            let is_position = |task: &Task| !task.named && reference.name.ends_with(task.id.as_str());
            let meant = |tasks: &Range<usize>| {
                !tasks.contains(&from)
                    && Some(tasks.start) != draft.parent
                    && !self.drafts.get(tasks.start).is_some_and(|other| is_position(&other.task))
            };
            return Ok(found.flatten().filter(meant).unwrap_or_default());
        }
        let problem = match found {
            Some(Some(tasks)) => return Ok(tasks),
            Some(None) => "names several tasks",
            None => "is an unknown task",
        };
        let cause = format!("task {} {verb} {:?}, which {problem}", draft.task.id, reference.name);
        Err(self.source.error(draft.at, cause, "Name a task of this plan by its id, or remove the entry."))
    }

    fn look_up(&self, from: &Draft, name: &str) -> Option<Option<Range<usize>>> {
        let scope = from.scope.as_ref().filter(|_| self.scoped);
        let sibling = scope.and_then(|scope| self.ids.get(format!("{scope}.{name}").as_str()));
        if let Some(&index) = sibling.or_else(|| self.ids.get(name)) {
            return Some(Some(index..index + 1));
        }
        let [ids, titles] = self.tasks.get_or_init(|| {
            let tasks = || self.drafts.iter().enumerate().map(|(index, draft)| (&draft.task, index..index + 1));
            [loose(tasks().map(|(task, at)| (&task.id, at))), loose(tasks().map(|(task, at)| (&task.title, at)))]
        });
        let lower = name.to_lowercase();
        let bare = ["task ", "story ", "step ", "#"].iter().fold(&*lower, |name, word| name.trim_start_matches(word));
        [&*lower, bare]
            .into_iter()
            .find_map(|name| [ids, &self.groups, titles].iter().find_map(|names| names.get(name)))
            .cloned()
    }

    fn is_nested(&self, task: usize, under: usize) -> bool {
        let parent = |&task: &usize| self.drafts.get(task)?.parent;
        std::iter::successors(parent(&task), parent).any(|ancestor| ancestor == under)
    }

    /// For each task, the tasks that it waits for.
    fn needs(&self, groups: &[Group]) -> Result<Vec<Vec<usize>>, Error> {
        let mut needs = vec![Vec::new(); self.drafts.len()];
        let mut total = 0;
        let mut add = |index: usize, tasks: Range<usize>| {
            total += tasks.len().max(1);
            if total > MAX_DEPENDENCIES {
                let cause = format!("the plan has more than {MAX_DEPENDENCIES} dependencies");
                return Err(self.source.error(self.drafts[index].at, cause, "Split it into several plans."));
            }
            needs[index].extend(tasks);
            Ok(())
        };
        // What each task waits for outside itself, which its nested tasks then wait for too.
        let mut outside: Vec<Vec<Range<usize>>> = Vec::with_capacity(self.drafts.len());
        for (index, draft) in self.drafts.iter().enumerate() {
            let mut waits = draft.parent.map(|parent| outside[parent].clone()).unwrap_or_default();
            for reference in &draft.depends_on {
                waits.push(self.find(index, reference, "depends on")?);
            }
            waits.iter().try_for_each(|tasks| add(index, tasks.clone()))?;
            waits.retain(|tasks| !self.is_nested(tasks.start, index));
            outside.push(waits);
            if let Some(parent) = draft.parent {
                add(parent, index..index + 1)?;
            }
        }
        for group in groups.iter().filter(|group| !group.tasks.is_empty()) {
            for reference in &group.depends_on {
                // A phase that waits for "1" means the phase of that name before the task.
                let phase = self.groups.get(&reference.name.to_lowercase()).cloned().flatten();
                let tasks = phase.map_or_else(|| self.find(group.tasks.start, reference, "depends on"), Ok)?;
                if !group.tasks.contains(&tasks.start) {
                    group.tasks.clone().try_for_each(|index| add(index, tasks.clone()))?;
                }
            }
        }
        for needs in needs.iter_mut().filter(|needs| needs.len() > 1) {
            let mut seen = HashSet::new();
            needs.retain(|&index| seen.insert(index));
        }
        Ok(needs)
    }
}

/// The tasks of one cycle. The search keeps its own stack, since a chain can be as long as the plan.
fn cycle(needs: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut followed = vec![0; needs.len()];
    let mut on_path = vec![false; needs.len()];
    let mut path = Vec::new();
    for start in 0..needs.len() {
        path.push(start);
        while let Some(&task) = path.last() {
            on_path[task] = true;
            match needs[task].get(followed[task]) {
                Some(&next) if on_path[next] => return Some(path.into_iter().skip_while(|&t| t != next).collect()),
                Some(&next) => {
                    followed[task] += 1;
                    path.push(next);
                }
                None => {
                    on_path[task] = false;
                    path.pop();
                }
            }
        }
    }
    None
}
