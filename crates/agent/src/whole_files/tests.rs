use super::*;
use crate::{Brief, Failure, FailureKind, Role};
use ralph_exec::{Env, Place};
use serde_json::json;
use std::{fs, os::unix::fs::symlink, sync::Mutex};
use tempfile::TempDir;

const ROOM: usize = 3000;
const STUB: &str = "from shop.money import cents\n\ndef total(items):\n    pass\n";
const TEST: &str = "import unittest\nfrom shop.cart import total\n\nassert total([1, 2]) == 3\n";
const NEW: &str = "def total(items):\n    return sum(items)\n";

/// Gives one reply, and keeps what it was asked and how it was guided.
#[derive(Default)]
struct Scripted {
    reply: AgentReply,
    prompt: Mutex<String>,
    start: Mutex<String>,
    whole_at: Mutex<Option<String>>,
    failed: Mutex<Vec<String>>,
    drafts: Drafts,
}

impl Scripted {
    fn says(text: &str) -> Self {
        Self { reply: AgentReply { text: text.to_owned(), ..AgentReply::default() }, ..Self::default() }
    }

    fn prompt(&self) -> String {
        self.prompt.lock().unwrap().clone()
    }
}

impl TextModel for Scripted {
    fn room(&self) -> usize {
        ROOM
    }

    fn drafts(&self) -> Option<&Drafts> {
        Some(&self.drafts)
    }

    fn complete(&self, call: &Call, _: &mut dyn FnMut(AgentStep)) -> AgentReply {
        assert!(call.prompt.len() + call.system.as_ref().map_or(0, String::len) <= ROOM);
        *self.prompt.lock().unwrap() = call.prompt.clone();
        self.reply.clone()
    }

    fn complete_guided(&self, call: &Call, guide: &Guide, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
        let mut starts = (0..=self.reply.text.len()).filter_map(|end| self.reply.text.get(..end));
        *self.whole_at.lock().unwrap() = starts.find(|text| (guide.is_whole)(text)).map(str::to_owned);
        *self.start.lock().unwrap() = guide.start.to_owned();
        *self.failed.lock().unwrap() = guide.failed.to_vec();
        self.complete(call, on_step)
    }
}

struct Project {
    root: TempDir,
    call: Call,
    brief: Brief,
}

impl Project {
    fn new(task: &str) -> Self {
        let root = TempDir::new().unwrap();
        let place = Place::new(root.path().join("project"), Env::default());
        let checks = vec!["python3 -m unittest tests.test_cart".to_owned()];
        let brief = Brief { task: task.to_owned(), checks, ..Brief::default() };
        let project = Self { root, call: Call::new(Role::Worker, Access::Write, "the long prompt", &place), brief };
        let project =
            project.with("shop/__init__.py", "").with("shop/cart.py", STUB).with("shop/money.py", "cents = 1\n");
        project.with("shop/other.py", "unrelated = 1\n").with("tests/test_cart.py", TEST)
    }

    fn with(mut self, path: &str, text: &str) -> Self {
        let full = self.call.place.dir.join(path);
        fs::create_dir_all(full.parent().unwrap()).unwrap();
        fs::write(full, text).unwrap();
        self.brief.files.retain(|other| other != path);
        self.brief.files.push(path.into());
        self
    }

    fn run(&self, model: &Scripted) -> (AgentReply, Vec<AgentStep>) {
        let mut steps = Vec::new();
        let asked = Call { brief: Some(self.brief.clone()), ..self.call.clone() };
        (call(model, &Rules::default(), &asked, &mut |step| steps.push(step)), steps)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.call.place.dir.join(path)).unwrap()
    }
}

#[test]
fn the_prompt_has_the_checked_files_their_imports_the_task_and_the_failure() {
    let mut project = Project::new("Add up the {{ items }}");
    project.brief.failure = Some(format!("first words {} last words", "é".repeat(5000)));
    let model = Scripted::says("");
    project.run(&model);
    let prompt = model.prompt();
    for part in [STUB, TEST, "cents = 1", "Add up the {{ items }}", "first words", "last words"] {
        assert!(prompt.contains(part), "{part} is missing from {prompt}");
    }
    assert!(!prompt.contains("unrelated") && !prompt.contains("the long prompt"), "{prompt}");
    assert_eq!(*model.start.lock().unwrap(), "shop/cart.py\n```python");
}

#[test]
fn imports_are_followed_in_other_languages() {
    let cases = [
        ("web/sum.test.js", "const { sum } = require('./sum');", "web/sum.js"),
        ("web/sum.spec.ts", "import {\n  sum,\n} from '../lib/sum.js';", "lib/sum.ts"),
        ("tests/adds.rs", "use calc::sum::add;", "src/sum/mod.rs"),
    ];
    for (test, import, source) in cases {
        let mut project = Project::new("Fix it, for Node.js too").with(test, import).with(source, "the source");
        project.brief.checks = vec![format!("run ./{test}")];
        let model = Scripted::says("```\nnew\n```");
        project.run(&model);
        assert_eq!(project.read(source), "new\n", "{}", model.prompt());
    }
}

#[test]
fn the_ways_that_small_models_answer_are_understood() {
    let replies = [
        format!("shop/cart.py\n```python\n{NEW}```"),
        format!("### **`./shop/cart.py`**\n\n```\n{NEW}```\n"),
        format!("Here is the updated cart.py:\n```py\n{NEW}```\nThen run cart.py:\n```bash\n{}\n```", "x".repeat(99)),
        format!("```python:shop/cart.py\n{NEW}```"),
        format!("```\nshop/cart.py\n{NEW}```"),
        format!("Sure!\n```python\n{NEW}```\nUse it so:\n```python\ntotal([])\n```"),
        format!("Before:\n```python\n{STUB}```\nAfter:\n```python\n{NEW}```"),
        format!("```python\n{TEST}```\n\n```python\n{NEW}```"),
        format!("tests/test_cart.py\n```python\n{TEST}```\nshop/cart.py\n```python\n{NEW}```"),
        "1. The code:\n   ```python\n   def total(items):\n       return sum(items)\n   ```".to_owned(),
    ];
    for reply in replies {
        let project = Project::new("Implement total");
        let (_, steps) = project.run(&Scripted::says(&reply));
        assert_eq!(
            (project.read("shop/cart.py"), project.read("tests/test_cart.py")),
            (NEW.into(), TEST.into()),
            "{reply}"
        );
        assert_eq!(steps, [AgentStep::Tool { name: "write".into(), input: "shop/cart.py".into() }], "{reply}");
    }
}

#[test]
fn the_model_may_stop_once_the_only_file_is_closed() {
    let file = format!("shop/cart.py\n```python\n{NEW}```\n");
    let model = Scripted::says(&format!("{file}This works because"));
    Project::new("Implement total").run(&model);
    assert_eq!(*model.whole_at.lock().unwrap(), Some(file));
}

#[test]
fn a_retry_starts_from_the_original_unless_the_file_holds_other_work() {
    let mut project = Project::new("Implement total");
    let model = Scripted::says("```\nfailed = 1\n```");
    for attempt in 1..=3 {
        project.call.attempt = attempt;
        project.run(&model);
        assert!(model.prompt().contains(STUB) && !model.prompt().contains("failed = 1"));
    }
    let mut project = project.with("shop/cart.py", "failed = 1\nby_hand = 1\n");
    project.run(&model);
    assert!(model.prompt().contains("by_hand"));

    project.call.task_id = "the next task".to_owned();
    project.run(&model);
    assert!(model.prompt().contains("failed = 1") && !model.prompt().contains("by_hand"));
}

#[test]
fn a_retry_is_begun_with_a_first_line_that_stands_alone_and_was_kept() {
    let starts = |original: &str, failed: &str| {
        let mut project = Project::new("Implement total").with("shop/cart.py", original);
        let model = Scripted::says(&format!("```\n{failed}```"));
        [1, 2].map(|attempt| {
            project.call.attempt = attempt;
            project.run(&model);
            model.start.lock().unwrap().replace("shop/cart.py\n```python", "")
        })
    };
    let kept = STUB.replace("pass", "return 0");
    assert_eq!(starts(STUB, &kept), ["", "\nfrom shop.money import cents"]);
    assert_eq!(starts(&format!("\u{feff}{}", STUB.replace('\n', "\r\n")), &kept), starts(STUB, &kept));
    assert_eq!(starts(STUB, NEW), ["", ""]);
    assert_eq!(starts("def total(items):\n    pass\n", NEW), ["", ""]);
}

#[test]
fn a_failure_is_shown_without_the_command() {
    let mut project = Project::new("Implement total");
    project.brief.failure = Some(format!("`{}` exited with 1\n2 != 3", project.brief.checks[0]));
    let model = Scripted::says("");
    project.run(&model);
    assert!(model.prompt().contains("```\nThe check exited with 1\n2 != 3\n```"), "{}", model.prompt());
}

#[test]
fn a_version_that_has_failed_is_asked_for_again_and_every_try_is_counted() {
    let mut project = Project::new("Implement total");
    let mut model = Scripted::says("```\nfailed = 1\n```");
    model.reply.usage.output_tokens = 10;
    assert_eq!(project.run(&model).0.usage.output_tokens, 10);
    project.call.attempt = 2;
    assert_eq!(project.run(&model).0.usage.output_tokens, 30);
    assert_eq!(*model.failed.lock().unwrap(), ["failed = 1\n"]);
    model.reply.text = "```\n# Now with a comment\n\nfailed = 1\n```".to_owned();
    assert_eq!(project.run(&model).0.usage.output_tokens, 30);
    model.reply.text = "```\nnew = 1\n```".to_owned();
    assert_eq!(project.run(&model).0.usage.output_tokens, 10);
}

#[test]
fn new_files_are_made_and_fences_inside_them_survive() {
    let project = Project::new("Describe it in docs/use.md");
    let page = "# Use\n```python\ntotal([])\n```\nThat is all.\n";
    project.run(&Scripted::says(&format!("docs/use.md\n```markdown\n{page}```")));
    assert_eq!((project.read("docs/use.md"), project.read("shop/cart.py")), (page.into(), STUB.into()));
}

#[test]
fn a_file_keeps_its_line_ends_and_byte_order_mark() {
    let project = Project::new("Implement total").with("shop/cart.py", "\u{feff}pass\r\n");
    project.run(&Scripted::says("```\na\nb\n```"));
    assert_eq!(project.read("shop/cart.py"), "\u{feff}a\r\nb\r\n");
}

#[test]
fn a_doubtful_reply_writes_nothing() {
    let whole = format!("shop/cart.py\n```python\n{NEW}```");
    let cut_off = Failure { kind: FailureKind::CutOff, message: String::new() };
    let mut models = [&whole, &whole].map(|text| Scripted::says(text));
    models[0].reply.failure = Some(cut_off);
    models[1].reply.cut = true;
    let others = [
        format!("shop/cart.py\n```python\n{NEW}"),
        format!("shop/cart.py\n```python\n{TEST}```"),
        format!("shop/cart.py\n```python\n{NEW}# ... rest of the file\n```"),
        "shop/cart.py\n```python\n```".to_owned(),
        "tests/test_cart.py\n```python\nassert True\n```".to_owned(),
        "I cannot do that.".to_owned(),
    ];
    for model in models.into_iter().chain(others.iter().map(|text| Scripted::says(text))) {
        let project = Project::new("Make tests/test_cart.py pass");
        let (reply, _) = project.run(&model);
        assert_eq!((project.read("shop/cart.py"), project.read("tests/test_cart.py")), (STUB.into(), TEST.into()));
        assert_eq!(reply.failure, model.reply.failure);
    }
}

#[test]
fn a_bare_block_is_not_guessed_between_two_files() {
    let project = Project::new("Change shop/cart.py and shop/money.py");
    let (_, steps) = project.run(&Scripted::says(&format!("```python\n{NEW}```")));
    assert!(matches!(steps[..], [AgentStep::Notice(_)]), "{steps:?}");
}

#[test]
fn a_test_that_only_the_task_names_may_grow() {
    let project = Project::new("Add a case to tests/test_money.py").with("tests/test_money.py", "assert 1\nassert 2\n");
    project.run(&Scripted::says("tests/test_money.py\n```\nassert 1\n```"));
    assert_eq!(project.read("tests/test_money.py"), "assert 1\nassert 2\n");
    project.run(&Scripted::says("tests/test_money.py\n```\nassert 1\nassert 2\nassert 3\n```"));
    assert_eq!(project.read("tests/test_money.py"), "assert 1\nassert 2\nassert 3\n");
}

#[test]
fn nothing_is_read_or_written_outside_the_project_or_in_git() {
    let mut project = Project::new("Implement total, as in link.py");
    let (dir, outside) = (project.call.place.dir.clone(), project.root.path().join("outside"));
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("private.py"), "private").unwrap();
    symlink(&outside, dir.join("door")).unwrap();
    symlink(outside.join("private.py"), dir.join("link.py")).unwrap();
    symlink(outside.join("new.py"), dir.join("dangling.py")).unwrap();
    project.brief.files.push("link.py".into());

    let absolute = outside.join("new.py").display().to_string();
    for path in ["../outside/new.py", &absolute, "door/new.py", "link.py", "dangling.py", ".git/config", "a/.GIT/x.py"]
    {
        let model = Scripted::says(&format!("{path}\n```\nnew\n```"));
        let (_, steps) = project.run(&model);
        assert!(matches!(steps[..], [AgentStep::Denied { .. }]), "{path}: {steps:?}");
        assert!(!model.prompt().contains("private"));
    }
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert_eq!(project.read("link.py"), "private");
}

#[test]
fn a_file_that_was_not_shown_is_never_replaced() {
    let big = "cents = 1\n".repeat(ROOM);
    let project = Project::new("Implement total").with("shop/money.py", &big);
    project.run(&Scripted::says("shop/money.py\n```\nx\n```\nshop/other.py\n```\nx\n```"));
    assert_eq!((project.read("shop/money.py"), project.read("shop/other.py")), (big.clone(), "unrelated = 1\n".into()));

    let model = Scripted::says("");
    let failure = project.with("shop/cart.py", &big).run(&model).0.failure.unwrap();
    assert_eq!((failure.kind, model.prompt()), (FailureKind::ContextFull, String::new()));
    assert!(failure.message.starts_with("shop/cart.py: too big"));
}

#[test]
fn other_roles_get_the_prompt_within_the_room_and_write_nothing() {
    let mut project = Project::new("Implement total");
    project.call.access = Access::Run;
    project.call.prompt = format!("start {} end", "語".repeat(ROOM));
    let model = Scripted::says(&format!("shop/cart.py\n```\n{NEW}```"));
    let (reply, steps) = project.run(&model);
    assert_eq!((reply.text, project.read("shop/cart.py")), (model.reply.text.clone(), STUB.into()));
    assert!(model.prompt().starts_with("start") && model.prompt().ends_with("end"));
    assert!(matches!(steps[..], [AgentStep::Notice(_)]));
}

#[test]
fn a_json_reply_is_started_and_stopped_but_never_repaired() {
    let mut project = Project::new("");
    project.call.access = Access::None;
    project.call.schema = Some(json!({"required": ["done"], "properties": {"done": {"type": "boolean"}}}));
    let model = Scripted::says(r#"{"done": true, "reason": "a } b"} I hope"#);
    project.run(&model);
    assert_eq!(*model.start.lock().unwrap(), r#"{"done":"#);
    assert_eq!(model.whole_at.lock().unwrap().as_deref(), Some(r#"{"done": true, "reason": "a } b"}"#));

    let model = Scripted::says(r#"{"done": true, "reason": "cut"#);
    assert_eq!(project.run(&model).0.text, model.reply.text);
    assert_eq!(*model.whole_at.lock().unwrap(), None);
}

#[test]
fn a_tester_writes_one_new_file_of_tests_and_leaves_the_code_alone() {
    let mut project = Project::new("Add up the items in shop/cart.py");
    project.call.role = Role::Tester;
    project.run(&Scripted::says("shop/cart.py\n```python\ndef test_sum():\n    assert total([1]) == 1\n```\n"));
    assert_eq!(project.read("test_cart_held_out.py"), "def test_sum():\n    assert total([1]) == 1\n");
    assert_eq!(project.read("shop/cart.py"), STUB);
}
