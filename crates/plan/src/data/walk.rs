//! Collects the tasks of a list in file order, through phases and subtasks.

use super::fields;
use super::flag::{self, Convention};
use super::node::{Entry, Node};
use super::shape::{List, Member};
use super::write::{Layout, Spelling, Style};
use crate::draft::{self, Group, Note, Reading};
use crate::source::Source;
use crate::words::{self, Field};
use crate::{Error, Status};

pub struct Walk<'n, 'a> {
    source: &'n Source<'a>,
    pub reading: Reading,
    /// The object of each draft.
    nodes: Vec<&'n Node<'a>>,
    /// The last task that is no subtask, and its list.
    last: Option<(&'n Node<'a>, Option<&'n Node<'a>>)>,
}

/// What tasks take from the phase or task that holds them.
#[derive(Clone, Default)]
struct Inherited {
    parent: Option<usize>,
    scope: Option<String>,
    category: Option<String>,
    priority: Option<f64>,
    skipped: bool,
}

impl<'n, 'a> Walk<'n, 'a> {
    pub fn new(source: &'n Source<'a>) -> Self {
        Self { source, reading: Reading::default(), nodes: Vec::new(), last: None }
    }

    pub fn lone_task(&mut self, node: &'n Node<'a>) -> Result<(), Error> {
        self.last = Some((node, None));
        self.task(None, node, &[], &Inherited::default())
    }

    pub fn list(&mut self, list: List<'n, 'a>) -> Result<(), Error> {
        self.members(list, &Inherited::default())
    }

    fn members(&mut self, list: List<'n, 'a>, around: &Inherited) -> Result<(), Error> {
        let beside_groups = list.members().any(|(_, node)| matches!(list.classify(node, false), Member::Group(_)));
        for (position, (key, node)) in list.members().enumerate() {
            if !node.items().is_empty() {
                self.members(List { node, ..list }, around)?;
                continue;
            }
            match list.classify(node, beside_groups) {
                Member::Group(lists) => self.group(key, node, position, &lists, around)?,
                Member::Task(nested) => {
                    if around.parent.is_none() {
                        self.last = Some((node, Some(list.node)));
                    }
                    self.task(key, node, &nested, around)?;
                }
            }
        }
        Ok(())
    }

    fn task(
        &mut self,
        key: Option<&Entry>,
        node: &'n Node<'a>,
        nested: &[List<'n, 'a>],
        around: &Inherited,
    ) -> Result<(), Error> {
        let mut draft = fields::draft(self.source, key, node, nested)?;
        let index = self.nodes.len();
        crate::limits::check_count(self.source, index + 1)?;
        let task = &mut draft.task;
        task.category = task.category.take().or_else(|| around.category.clone());
        task.priority = task.priority.or(around.priority);
        if around.skipped && task.status == Status::Open {
            task.status = Status::Skipped;
        }
        let inside = (!nested.is_empty()).then(|| Inherited {
            parent: Some(index),
            scope: Some(if task.id.is_empty() { (index + 1).to_string() } else { scoped(around, &task.id) }),
            category: task.category.as_deref().map(|category| words::clip(category).to_owned()),
            priority: task.priority,
            skipped: task.status == Status::Skipped,
        });

        (draft.parent, draft.scope) = (around.parent, around.scope.clone());
        self.reading.drafts.push(draft);
        self.nodes.push(node);
        inside.map_or(Ok(()), |inside| nested.iter().try_for_each(|list| self.members(*list, &inside)))
    }

    fn group(
        &mut self,
        key: Option<&Entry>,
        node: &Node,
        position: usize,
        lists: &[List<'n, 'a>],
        around: &Inherited,
    ) -> Result<(), Error> {
        let id = node.get(Field::Id).or(key.map(|key| &*key.key));
        let name = node.get(Field::Title).or(node.get(Field::Category));
        let inside = Inherited {
            parent: around.parent,
            scope: Some(scoped(around, &id.map_or_else(|| (position + 1).to_string(), str::to_owned))),
            category: name.map(words::clip).map(words::one_line).or_else(|| around.category.clone()),
            priority: node.get(Field::Priority).and_then(words::leading_priority).or(around.priority),
            skipped: around.skipped || flag::status(node) == Status::Skipped,
        };
        if let (Some(name), Some(description)) = (name, node.get(Field::Description)) {
            self.reading.notes.push(Note { text: format!("{name}: {description}"), essential: false });
        }
        let first = self.nodes.len();
        lists.iter().try_for_each(|list| self.members(*list, &inside))?;
        let waits = node.entries().iter().filter(|entry| entry.field == Some(Field::DependsOn));
        // A phase's dependencies are often prose or libraries, so only those that name a phase or task count.
        let depends_on = waits.flat_map(|entry| fields::references(&entry.node));
        self.reading.groups.push(Group {
            names: id.into_iter().chain(name).map(str::to_owned).collect(),
            tasks: first..self.nodes.len(),
            depends_on: depends_on.map(|reference| draft::Reference { must_exist: false, ..reference }).collect(),
        });
        Ok(())
    }

    /// Flags come last, because the word for done may stand anywhere in the file.
    pub fn finish(self, place: &str) -> Reading {
        let Self { source, mut reading, nodes, last } = self;
        let (mut convention, mut spelling) = (Convention::default(), Spelling::default());
        for node in &nodes {
            convention.learn(node);
            spelling.learn(source, node);
        }
        for (draft, node) in reading.drafts.iter_mut().zip(nodes) {
            reading.other_flags.learn(source, node, draft.task.status);
            draft.switch = convention.switch(source, node, draft.task.status);
            draft.slot = Some(spelling.dependency_slot(source, node));
        }
        reading.doubts.extend(reading.other_flags.doubts());
        reading.read_as = format!("{place}, {}", convention.describe());
        reading.style = last.map(|(task, list)| {
            draft::Style::Data(Style {
                list: list.map(|list| Layout::of(source, list)),
                keyed: list.is_some_and(Node::is_map),
                task: Layout::of(source, task),
                task_end: task.range.end,
                convention,
                spelling,
            })
        });
        reading
    }
}

fn scoped(around: &Inherited, id: &str) -> String {
    let id = words::clip(id);
    match &around.scope {
        Some(scope) if id.parse::<u64>().is_ok() => format!("{scope}.{id}"),
        _ => id.to_owned(),
    }
}
