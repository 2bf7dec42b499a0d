//! Seeded properties that hold for every format.

use crate::read;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use ralph_plan::{Plan, Status, Task};

/// A way to write a plan. In `task`, `#` is its number, `@` its title and `%` its flag.
#[derive(Debug, Clone, Copy)]
struct Format {
    name: &'static str,
    head: &'static str,
    task: &'static str,
    tail: &'static str,
    open: &'static str,
    done: &'static str,
}

const fn format(name: &'static str, [head, task, tail, open, done]: [&'static str; 5]) -> Format {
    Format { name, head, task, tail, open, done }
}

const FORMATS: &[Format] = &[
    format(
        "p.json",
        [
            "{ // c\n \"goal\": 1.50,\n \"tasks\": [\n",
            "  {\n   \"title\": \"@\",\n   \"passes\": %\n  },\n",
            " ]\n}\n",
            "false",
            "true",
        ],
    ),
    format("p.json", ["[", r#"{"id":#,"status":"%","description":"@"},"#, "]", "pending", "completed"]),
    format("p.json", [r#"{"phases": ["#, r#"{"tasks": [{"id": "t#", "name": "@", "done": %}]}, "#, "]}", "0", "1"]),
    format("p.json", [r#"{"tasks": {"#, r#""k#": {"title": "@", "done": %}, "#, "}}", "false", "true"]),
    format(
        "p.yaml",
        ["goal: x\ntasks:\n", "  - title: @\n    completed: %\n    notes: |\n      é\n\n", "end: 1", "false", "true"],
    ),
    format("p.yaml", ["", "- {title: \"@\", status: '%'}\n", "", "TODO", "DONE"]),
    format("p.yaml", ["tasks:\n", "  k#:\n    title: @\n    done: %\n", "", "no", "yes"]),
    format("p.md", ["Goal\n\n", "```json\n{\"title\": \"@\", \"passes\": %}\n```\n\n", "Bye", "false", "true"]),
    format("p.md", ["Goal\n\n```json\n[\n", "  {\"title\": \"@\", \"passes\": %},\n", "]\n```\n", "false", "true"]),
    format("p.md", ["Plan\n====\n\n", "- [%] @\n  - detail\n", "\nNotes\n-----\nBe brief.", " ", "x"]),
    format("p.md", ["High priority\n-------------\n", "#. [%] T00# @\n", "", " ", "x"]),
    format("p.md", ["", "* [%] **1.#** @\n", "", " ", "x"]),
    format("p.md", ["", "US-00#: @\n------\nAs a user.\n\nAcceptance criteria:\n- [%] works\n\n", "", " ", "x"]),
    format("p.md", ["", "Task #: @%\n------\n\n", "", "", " ✅"]),
    format("p.md", ["", "Do @\n------\n**Status:** %\n\n", "", "Pending", "Completed"]),
    format("p.md", ["", "- [%] @\n", "", "TODO", "DONE"]),
];

#[derive(Debug, Clone)]
struct Sample {
    format: Format,
    tasks: Vec<(&'static str, bool)>,
    bom: bool,
    crlf: bool,
}

impl Sample {
    fn text(&self) -> String {
        let Format { head, task, tail, open, done, .. } = self.format;
        let tasks = self.tasks.iter().enumerate().map(|(index, (title, is_done))| {
            let flag = if *is_done { done } else { open };
            task.replace('#', &(index + 1).to_string()).replace('@', title).replace('%', flag)
        });
        let text = format!("{}{head}{}{tail}", if self.bom { "\u{feff}" } else { "" }, tasks.collect::<String>());
        if self.crlf { text.replace('\n', "\r\n") } else { text }
    }

    fn plan(&self) -> Plan {
        read(self.format.name, &self.text())
    }
}

fn sample() -> impl Strategy<Value = Sample> {
    let title = select(&["Twin", "Twin", "添加登录", "Café 🚀", "passes is false", "a-b"][..]);
    let tasks = prop::collection::vec((title, any::<bool>()), 1..6);
    (select(FORMATS), tasks, any::<bool>(), any::<bool>()).prop_map(|(format, tasks, bom, crlf)| Sample {
        format,
        tasks,
        bom,
        crlf,
    })
}

/// Pieces that mean something in one format or another.
const PIECES: &[&str] = &[
    "\n",
    "\n",
    "\n\n",
    "\r",
    " ",
    "  ",
    "\t",
    "- [ ] x",
    "- [x] ",
    "[ ]",
    "- ",
    "1. ",
    "# ",
    "## Task 9: ",
    "T001 ",
    "US-002: ",
    "`",
    "```",
    "```json\n",
    "~~",
    "**",
    "<!--",
    "-->",
    "> ",
    "\"",
    "'",
    "\\",
    ":",
    "check: ",
    "Status: done",
    "| Status: done",
    "[DONE]",
    " - DONE",
    "✅",
    "Acceptance criteria:",
    "---",
    "===",
    "{",
    "}",
    "[",
    "]",
    ",",
    "\"passes\": true",
    "&a",
    "*a",
    "#",
    "\u{85}",
    "\u{2028}",
    "\u{feff}",
    "\u{0}",
    "é",
    "日本",
    "word",
    "word",
    "(depends on 1)",
    "Notes",
];

fn hostile() -> impl Strategy<Value = String> {
    let joined = prop::collection::vec(select(PIECES), 1..6).prop_map(|pieces| pieces.concat().trim().to_owned());
    joined.prop_filter("blank", |text| !text.is_empty())
}

fn hostile_task() -> impl Strategy<Value = Task> {
    let list = || prop::collection::vec(hostile(), 0..3);
    let maybe = || prop::option::of(hostile());
    let title = hostile().prop_filter("one line", |title| !title.contains(['\n', '\r']));
    let id = select(&["", "", "fix-login", "Z9", "US-077"][..]);
    let priority = prop::option::of(select(&[-1.0, 0.0, 2.5, 10.0][..]));
    // A plan with a NUL in one of these is refused.
    let for_a_program = || hostile().prop_filter("a NUL", |text| !text.contains('\0'));
    let (agent, for_programs) = (prop::option::of(for_a_program()), || prop::collection::vec(for_a_program(), 0..3));
    (id, title, maybe(), maybe(), priority, list(), list(), for_programs(), agent, for_programs()).prop_map(
        |(id, title, description, category, priority, steps, criteria, checks, agent, unprotect)| Task {
            id: id.to_owned(),
            description: description.unwrap_or_default(),
            title,
            category,
            priority,
            steps,
            criteria,
            checks,
            agent,
            unprotect,
            ..Task::default()
        },
    )
}

/// All that a tick must leave alone.
fn fixed(plan: &Plan) -> (Vec<Task>, &str) {
    (plan.tasks.iter().map(|task| Task { status: Status::Open, line: 0, ..task.clone() }).collect(), &plan.context)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_tick_gives_the_file_as_written_with_that_flag(mut sample in sample(), changes in prop::collection::vec((any::<Index>(), any::<bool>()), 1..5)) {
        let mut plan = sample.plan();
        prop_assert_eq!(plan.tasks.len(), sample.tasks.len());
        for (index, done) in changes {
            let index = index.index(sample.tasks.len());
            let changed = plan.with_done(&plan.tasks[index].id, done)?;
            sample.tasks[index].1 = done;
            prop_assert_eq!(changed.text(), sample.text());
            prop_assert_eq!(fixed(&changed), fixed(&plan));
            for (task, (_, done)) in changed.tasks.iter().zip(&sample.tasks) {
                prop_assert_eq!(task.status == Status::Done, *done);
            }
            plan = changed;
        }
    }

    #[test]
    fn any_task_can_be_skipped_and_opened_again(sample in sample(), index in any::<Index>()) {
        let plan = sample.plan();
        let (index, statuses) = (index.index(plan.tasks.len()), |plan: &Plan| Vec::from_iter(plan.tasks.iter().map(|it| it.status)));
        let (mut wanted, mut changed) = (statuses(&plan), plan.clone());
        for status in [Status::Skipped, Status::Open, Status::Done] {
            (wanted[index], changed) = (status, changed.with_status(&plan.tasks[index].id, status)?);
            prop_assert_eq!(&statuses(&changed), &wanted);
            prop_assert_eq!(&changed.tasks[index].title, &plan.tasks[index].title);
        }
    }

    #[test]
    fn ticks_in_place_give_what_reading_again_gives(sample in sample(), order in prop::collection::vec(any::<Index>(), 1..8), task in hostile_task()) {
        let (mut ticked, mut read) = (sample.plan(), sample.plan());
        for index in order {
            let id = index.get(&read.tasks).id.clone();
            ticked.tick(&id)?;
            read = read.with_done(&id, true)?;
            prop_assert_eq!((ticked.text(), &ticked.tasks, &ticked.context), (read.text(), &read.tasks, &read.context));
            let reopened = |plan: &Plan| plan.with_done(&id, false).map(|plan| plan.text().to_owned());
            prop_assert_eq!(reopened(&ticked)?, reopened(&read)?);
        }
        let longer = |plan: &Plan| plan.with_task(&task).map(|(plan, _)| plan.text().to_owned());
        prop_assert_eq!(longer(&ticked)?, longer(&read)?);
    }

    #[test]
    fn added_tasks_read_back_and_leave_the_rest(sample in sample(), mut task in hostile_task()) {
        let mut plan = sample.plan();
        task.depends_on = vec![plan.tasks[0].id.clone()];
        task.supersedes = task.depends_on.clone();
        for _ in 0..2 {
            let (longer, id) = plan.with_task(&task)?;
            let (new, old) = longer.tasks.split_last().unwrap();
            prop_assert_eq!(old, &plan.tasks[..]);
            prop_assert!(task.id.is_empty() || task.id == id);
            prop_assert_eq!(new, &Task { id: id.clone(), named: new.named, line: new.line, ..task.clone() }, "{}", longer.text());
            prop_assert_eq!(&longer.context, &plan.context);
            let ticked = longer.with_done(&id, true)?;
            prop_assert_eq!(fixed(&ticked), fixed(&longer));
            plan = longer;
            task.id.clear();
        }
    }

    #[test]
    fn a_damaged_plan_is_refused_or_still_ticks_one_task(sample in sample(), damage in prop::collection::vec((any::<Index>(), select(PIECES)), 1..5)) {
        let mut text = sample.text();
        for (at, piece) in damage {
            text.insert_str(text.floor_char_boundary(at.index(text.len() + 1)), piece);
        }
        match Plan::parse(sample.format.name.as_ref(), &text, None) {
            Err(error) => prop_assert!(error.cause.starts_with(sample.format.name) && !error.hint.is_empty()),
            Ok(plan) => {
                for task in &plan.tasks {
                    prop_assert!(!task.title.trim().is_empty() && !task.title.contains(['\n', '\r']));
                    let changed = plan.with_done(&task.id, task.status != Status::Done);
// A YAML anchor can tie a flag to other text, and then the tick is refused.
prop_assume!(changed.is_ok() || !text.contains("&a"));
let changed = changed?;
prop_assert_eq!(fixed(&changed), fixed(&plan), "{:?} became {:?}", text, changed.text());
                }
            }
        }
    }
}
