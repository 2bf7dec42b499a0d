//! A plan, and the changes that Ralph makes to one.

use crate::draft::{Reading, Slot, Style, Switch, context};
use crate::source::{Edit, Source, splice};
use crate::words::one_line;
use crate::{Error, MAX_BYTES, Status, Task, conflict, data, error, limits, link, markdown};
use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// A plan's text and what was read from it. It holds at least one task.
#[derive(Debug, Clone)]
pub struct Plan {
    /// In file order.
    pub tasks: Vec<Task>,
    pub branch: Option<String>,
    /// Plan-wide verify commands.
    pub checks: Vec<String>,
    /// The plan's goals and notes, for the prompt. Bounded, and unchanged by ticks.
    pub context: String,
    /// How the file was read, such as "JSON, the `userStories` array, done when `passes` is true".
    pub read_as: String,
    /// What looked like tasks and was left out, a sentence each.
    pub left_out: Vec<String>,
    /// What may have been misread, a sentence each.
    pub doubts: Vec<String>,
    path: PathBuf,
    text: String,
    choice: Option<String>,
    done_key: Option<String>,
    switches: Vec<Switch>,
    slots: Vec<Option<Slot>>,
    style: Style,
    /// Whether [`Self::tick`] has changed the text since it was read. If so, only the offsets of the ticks are still
    /// right.
    shifted: bool,
}

/// What the user has said about how to read a plan.
#[derive(Debug, Clone, Copy, Default)]
pub struct Hints<'a> {
    /// The value of `--read-as`, which chooses when a file can be read two ways.
    pub read_as: Option<&'a str>,
    /// The value of `--done-key`: in JSON and YAML, the key that marks a task as done.
    pub done_key: Option<&'a str>,
}

impl Hints<'_> {
    pub fn read(self, path: &Path) -> Result<Plan, Error> {
        self.parse(path, &load(path)?)
    }

    /// `path` gives the format and names the file in errors.
    pub fn parse(self, path: &Path, text: &str) -> Result<Plan, Error> {
        Plan::new(path, text, self)
    }
}

impl Plan {
    /// `read_as` is the value of `--read-as`, which chooses when a file can be read two ways.
    pub fn read(path: &Path, read_as: Option<&str>) -> Result<Self, Error> {
        Self::parse(path, &load(path)?, read_as)
    }

    /// `path` gives the format and names the file in errors.
    pub fn parse(path: &Path, text: &str, read_as: Option<&str>) -> Result<Self, Error> {
        Hints { read_as, done_key: None }.parse(path, text)
    }

    fn new(path: &Path, text: &str, Hints { read_as, done_key }: Hints) -> Result<Self, Error> {
        if text.len() > MAX_BYTES {
            return Err(too_large(path));
        }
        limits::check_parts(path, text)?;
        let source = Source::new(path, text).with_done_key(done_key);
        conflict::refuse(&source)?;
        let mut reading = read_format(&source, read_as)?;
        if let Some(key) = reading.other_flags.lone_key(&source)?.filter(|_| done_key.is_none()) {
            return Self::new(path, text, Hints { read_as, done_key: Some(&key) });
        }
        let Some(style) = reading.style.take() else { return Err(no_tasks(&source, &reading)) };
        link::link(&source, &mut reading.drafts, &reading.groups)?;
        limits::check_values(&source, &reading)?;
        let (tasks, switches, slots) =
            reading.drafts.into_iter().map(|draft| (draft.task, draft.switch, draft.slot)).collect();
        Ok(Self {
            tasks,
            branch: reading.branch,
            checks: reading.checks,
            context: context(&reading.notes),
            read_as: reading.read_as,
            left_out: reading.left_out,
            doubts: reading.doubts,
            path: path.to_owned(),
            text: text.to_owned(),
            choice: read_as.map(str::to_owned),
            done_key: done_key.map(str::to_owned),
            switches,
            slots,
            style,
            shifted: false,
        })
    }

    /// The whole text, byte for byte.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// As [`Self::with_done`], but in place. A plain flag is set without reading the whole plan again.
    pub fn tick(&mut self, id: &str) -> Result<(), Error> {
        // A YAML alias can tie a flag to other text, so setting that flag could change more than one task.
        let has_aliases = is_yaml(&self.path) && self.text.contains('*');
        let place = self.tasks.iter().position(|task| task.id == id && task.status == Status::Open);
        let Some(place) = place.filter(|&place| self.switches[place].plain && !has_aliases) else {
            *self = self.with_done(id, true)?;
            return Ok(());
        };
        for Edit { range, text } in std::mem::take(&mut self.switches[place].tick) {
            let edits = self.switches.iter_mut().flat_map(|switch| &mut switch.tick);
            for later in edits.filter(|edit| edit.range.start >= range.end) {
                let moved = |at: usize| at - range.len() + text.len();
                later.range = moved(later.range.start)..moved(later.range.end);
            }
            self.text.replace_range(range, &text);
        }
        (self.tasks[place].status, self.shifted) = (Status::Done, true);
        Ok(())
    }

    /// The text with one task's flag set to done or open, and no other byte changed.
    pub fn with_done(&self, id: &str, done: bool) -> Result<Self, Error> {
        self.with_status(id, if done { Status::Done } else { Status::Open })
    }

    /// As [`Self::with_done`], for any status.
    pub fn with_status(&self, id: &str, status: Status) -> Result<Self, Error> {
        if self.shifted {
            return self.edited(&[])?.with_status(id, status);
        }
        let Some((task, switch)) = self.tasks.iter().zip(&self.switches).find(|(task, _)| task.id == id) else {
            return Err(error::in_file(
                &self.path,
                format!("no task has the id {id:?}"),
                "`ralph tasks` lists the ids.",
            ));
        };
        let edits = match (task.status, status) {
            (was, is) if was == is => return Ok(self.clone()),
            (Status::Open, Status::Skipped) => return self.with_done(id, true)?.with_status(id, status),
            (_, Status::Skipped) => &switch.skip,
            (_, Status::Done) => &switch.tick,
            (_, Status::Open) => &switch.reopen,
        };
        let changed_alone = |plan: &Self| {
            let is_right = |(old, new): (&Task, &Task)| {
                old.id == new.id && new.status == if old.id == id { status } else { old.status }
            };
            plan.tasks.len() == self.tasks.len() && self.tasks.iter().zip(&plan.tasks).all(is_right)
        };
        self.edited(edits).ok().filter(changed_alone).ok_or_else(|| {
            let cause = format!("the flag of task {id} (line {}) cannot be changed alone", task.line);
            error::in_file(&self.path, cause, "Give the task a plain flag or checkbox of its own.")
        })
    }

    /// The plan with a task added at the end in the file's own format, and the new task's id.
    /// An empty `task.id` asks for the next id in the file's style.
    pub fn with_task(&self, task: &Task) -> Result<(Self, String), Error> {
        if self.shifted {
            return self.edited(&[])?.with_task(task);
        }
        let refuse = |cause: String, hint: &str| Err(error::in_file(&self.path, cause, hint));
        let mut task = task.clone();
        task.title = one_line(&task.title);
        task.description = task.description.trim().to_owned();
        task.id = one_line(&task.id);
        if task.title.is_empty() {
            return refuse("the new task has no title".into(), "Give it one.");
        }
        if self.tasks.iter().any(|old| old.id == task.id) {
            return refuse(format!("a task already has the id {:?}", task.id), "Choose another id, or leave it out.");
        }
        if task.id.is_empty() {
            task.id = self.next_id();
        }
        let source = Source::new(&self.path, &self.text);
        let edit = match &self.style {
            Style::Data(style) => style.append(&source, &task),
            Style::Markdown(style) => style.append(&source, &task),
        };
        let plan = self.edited(&[edit])?;
        let unchanged = |(old, new): (&Task, &Task)| old.id == new.id && old.status == new.status;
        let id = match plan.tasks.get(self.tasks.len()..) {
            Some([new]) if new.title == task.title && self.tasks.iter().zip(&plan.tasks).all(unchanged) => &new.id,
            _ => return refuse("a task added at the end would not read back".into(), "Add it to the file by hand."),
        };
        let id = id.clone();
        Ok((plan, id))
    }

    /// The plan with the task `id` waiting for the task `on` too, and nothing else changed.
    pub fn with_dependency(&self, id: &str, on: &str) -> Result<Self, Error> {
        if self.shifted {
            return self.edited(&[])?.with_dependency(id, on);
        }
        let Some((task, slot)) = self.tasks.iter().zip(&self.slots).find(|(task, _)| task.id == id) else {
            return Err(error::in_file(
                &self.path,
                format!("no task has the id {id:?}"),
                "`ralph tasks` lists the ids.",
            ));
        };
        let edits = match (&self.style, slot) {
            (Style::Markdown(style), _) => style.dependency_edits(&Source::new(&self.path, &self.text), task.line, on),
            (Style::Data(style), slot) => Vec::from_iter(slot.as_ref().map(|Slot { open, close }| {
                Edit::replace(open.range.clone(), format!("{}{}{close}", open.text, style.spelling.id(on)))
            })),
        };
        let is_right = |(old, new): (&Task, &Task)| {
            // Nested tasks come to wait for whatever their parent does.
            let waits = old.depends_on.iter().all(|id| new.depends_on.contains(id))
                && (old.id != id || new.depends_on.iter().any(|id| id == on));
            waits && *old == Task { line: old.line, depends_on: old.depends_on.clone(), ..new.clone() }
        };
        let reads_back =
            |plan: &Self| plan.tasks.len() == self.tasks.len() && self.tasks.iter().zip(&plan.tasks).all(is_right);
        edits.into_iter().filter_map(|edit| self.edited(&[edit]).ok()).find(reads_back).ok_or_else(|| {
            let cause = format!("task {id} (line {}) cannot be made to wait for task {on}", task.line);
            error::in_file(&self.path, cause, "Check that this makes no cycle, and add the `dependsOn` by hand.")
        })
    }

    fn edited(&self, edits: &[Edit]) -> Result<Self, Error> {
        let hints = Hints { read_as: self.choice.as_deref(), done_key: self.done_key.as_deref() };
        hints.parse(&self.path, &splice(&self.text, 0..self.text.len(), edits))
    }

    /// `US-010` after `US-009`. Empty when the plan goes by positions.
    fn next_id(&self) -> String {
        let subtasks = self.tasks.iter().flat_map(|task| task.depends_on.iter().filter(|id| is_under(id, &task.id)));
        let nested: HashSet<&str> = subtasks.map(String::as_str).collect();
        let Some(last) = self.tasks.iter().rfind(|task| task.named && !nested.contains(&*task.id)) else {
            return String::new();
        };
        let stem = last.id.trim_end_matches(|c: char| c.is_ascii_digit());
        let width = last.id.len() - stem.len();
        let stem = if width == 0 { "task-" } else { stem };
        let numbers = self.tasks.iter().filter_map(|task| task.id.strip_prefix(stem)?.parse::<u64>().ok());
        format!("{stem}{:0width$}", u128::from(numbers.max().unwrap_or(0)) + 1)
    }
}

/// Whether an id is that of a subtask, as `3.2` is under `3`.
fn is_under(id: &str, parent: &str) -> bool {
    id.strip_prefix(parent).is_some_and(|rest| rest.starts_with('.'))
}

/// Whether a file is more than prose. One that is broken or ambiguous counts: passing over it would run another plan.
pub fn holds_tasks(path: &Path) -> bool {
    let reading = load(path).and_then(|text| read_format(&Source::new(path, &text), None));
    !reading.is_ok_and(|reading| reading.drafts.is_empty())
}

/// The text of a plan that is a plain list, with an empty checkbox on each item.
pub fn with_boxes(path: &Path) -> Result<String, Error> {
    let text = load(path)?;
    let source = Source::new(path, &text);
    let edits = if holds_tasks(path) { Vec::new() } else { markdown::missing_boxes(&source) };
    if edits.is_empty() {
        let hint = "`ralph tasks` shows how it reads.";
        return Err(error::in_file(path, "the plan is not a plain list, so it needs no boxes", hint));
    }
    Ok(splice(&text, 0..text.len(), &edits))
}

fn read_format(source: &Source, choice: Option<&str>) -> Result<Reading, Error> {
    match extension(source.path).as_str() {
        // JSON that was pasted from a chat, with its fence.
        "json" if source.text[source.body()].trim_start().starts_with("```") => markdown::read(source, choice),
        "json" | "jsonc" => data::read_json(source, choice),
        _ if is_yaml(source.path) => data::read_yaml(source, choice),
        _ => markdown::read(source, choice),
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_yaml(path: &Path) -> bool {
    matches!(extension(path).as_str(), "yaml" | "yml")
}

fn load(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)).map_err(|error| {
        error::in_file(
            path,
            format!("cannot read the plan: {error}"),
            "Name a plan file, or write one with `ralph init`.",
        )
    })?;
    if bytes.len() > MAX_BYTES {
        return Err(too_large(path));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let valid = String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        Source::new(path, &valid).error(valid.len(), "the plan is not UTF-8 text", "Save it as UTF-8.")
    })?;
    limits::check_parts(path, &text).map(|()| text)
}

fn too_large(path: &Path) -> Error {
    error::in_file(path, format!("the plan is larger than {} MB", MAX_BYTES >> 20), "Split it into several plans.")
}

fn no_tasks(source: &Source, reading: &Reading) -> Error {
    let empty = source.text[source.body()].trim().is_empty();
    let cause = if empty { "the plan is empty: it has no tasks" } else { "the plan has no tasks" };
    let how = "Write tasks as `- [ ] title` lines in Markdown, or as a `tasks` list with a `title` and `passes` each.";
    let (items, file) = (markdown::missing_boxes(source).len(), source.path.to_string_lossy());
    let file = shlex::try_quote(&file).unwrap_or_default();
    let offer = format!("It has a list with no checkboxes. To give each item one: `ralph tasks --add-boxes {file}`");
    let how = if items > 0 && !is_yaml(source.path) { &offer } else { how };
    let hint: Vec<_> = reading.left_out.iter().chain(&reading.doubts).map(String::as_str).chain([how]).collect();
    error::in_file(source.path, cause, hint.join(" "))
}
