use crate::{read, refusal};
use ralph_plan::{MAX_BYTES, MAX_DEPTH, Plan};

#[test]
fn names_the_cause_and_the_place() {
    for (name, text, expected) in [
        ("p.json", "", "p.json: the plan is empty"),
        ("p.json", "[]", "p.json: the plan has no tasks"),
        ("p.json", r#"{"name": "loop", "status": "completed", "allow": ["x"]}"#, "p.json: the plan has no tasks"),
        ("p.md", "# Shop\n## 1. Features\n- ✅ Fast\n- ✅ Small\n", "p.md: the plan has no tasks"),
        ("p.yaml", "tasks: []\n", "p.yaml: the plan has no tasks"),
        ("p.json", "[\n {\"title\": \"é\" \"passes\": false}]", "p.json:2:15: invalid JSON"),
        ("p.yaml", "- title: A\n  done: [\n- x: }\n", "p.yaml:3:"),
        ("p.md", "- [x] Old\n\n```json\n[{\"title\": \"A\", \"passes\": flase}]\n```\n", "p.md:4:27: invalid JSON"),
        (
            "p.json",
            "[{\"id\": 1, \"title\": \"A\"},\n{\"id\": \"1\", \"title\": \"B\"}]",
            "p.json:2:1: duplicate id \"1\", which the task on line 1",
        ),
        ("p.md", "- [ ] T001 A\n- [ ] T001 B\n", "p.md:2:1: duplicate id \"T001\""),
        ("p.md", "## US-1: A\n## US-1: B\n", "p.md:2:4: duplicate id \"US-1\""),
        ("p.md", "- [ ] A\n  - dependsOn: 7\n", "p.md:1:1: task 1 depends on \"7\", which is an unknown task"),
        ("p.yaml", "- {title: A, supersedes: x}", "p.yaml:1:3: task 1 supersedes \"x\", which is an unknown task"),
        (
            "p.yaml",
            "- {title: A}\n- {title: A}\n- {title: B, deps: A}",
            "p.yaml:3:3: task 3 depends on \"A\", which names several",
        ),
        (
            "p.yaml",
            "- {id: a, title: A, deps: b}\n- {id: b, title: B, deps: a}",
            "p.yaml:1:3: the dependencies form a cycle: a -> b -> a",
        ),
        ("p.md", "- [ ] A\n  - dependsOn: 1\n", "p.md:1:1: the dependencies form a cycle: 1 -> 1"),
        ("p.json", r#"[{"title": "A"}, {"passes": false}]"#, "p.json:1:18: this task has no title"),
        ("p.json", r#"[{"title": "A", "check": {"a": 1}}]"#, "p.json:1:26: `check` must be a string"),
    ] {
        let refusal = refusal(name, text);
        assert!(refusal.starts_with(expected), "{refusal}");
    }
}

#[test]
fn refuses_what_is_past_a_limit() {
    assert!(refusal("p.md", &" ".repeat(MAX_BYTES + 1)).contains("larger than 16 MB"));
    let nested =
        |depth: usize| format!("[{{\"title\": \"A\", \"x\": {}{}}}]", "[".repeat(depth - 2), "]".repeat(depth - 2));
    let boxes = |depth: usize| (0..depth).map(|level| "  ".repeat(level) + "- [ ] A\n").collect::<String>();
    for name in ["p.json", "p.yaml"] {
        assert_eq!(read(name, &nested(MAX_DEPTH)).tasks.len(), 1);
        for depth in [MAX_DEPTH + 1, 100_000] {
            let refusal = refusal(name, &nested(depth));
            assert!(refusal.contains("nested more than 64 deep"), "{refusal}");
        }
    }
    assert_eq!(read("p.md", &boxes(MAX_DEPTH)).tasks.len(), MAX_DEPTH);
    assert!(refusal("p.md", &boxes(MAX_DEPTH + 1)).contains("nested more than 64 deep"));

    let aliases = |levels: usize, copies: usize| {
        let level = |n: usize| format!("a{}: &a{0} [{}]\n", n + 1, format!("*a{n}, ").repeat(copies));
        "a0: &a0 x\n".to_owned() + &(0..levels).map(level).collect::<String>()
    };
    assert!(refusal("p.yaml", &aliases(12, 9)).contains("aliases blow the plan up"));
    assert!(refusal("p.yaml", &aliases(100, 1)).contains("nested more than 64 deep"));

    let tasks = "{title: A}, ".repeat(1001);
    let phases = format!("phases: [{{id: p, tasks: [{tasks}]}}, {{dependsOn: p, tasks: [{tasks}]}}]");
    assert!(refusal("p.yaml", &phases).contains("more than 1000000 dependencies"));
    assert!(refusal("p.yaml", &format!("- {{title: A, id: {}}}", "x".repeat(257))).contains("longer than 256 bytes"));
}

#[test]
fn names_a_file_that_is_missing_or_not_utf8() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plan.md");
    assert!(Plan::read(&path, None).unwrap_err().cause.contains("plan.md: cannot read the plan"));
    std::fs::write(&path, b"- [ ] A\n- [ ] Caf\xe9\n").unwrap();
    assert!(Plan::read(&path, None).unwrap_err().cause.ends_with("plan.md:2:10: the plan is not UTF-8 text"));
}

#[test]
fn refuses_the_markers_of_a_merge_but_not_an_example_of_them() {
    let conflict = "<<<<<<< HEAD\r\n- [x] One\r\n=======\r\n- [ ] One\r\n>>>>>>> main\r\n";
    for (name, text) in [
        ("p.md", format!("# Plan\n{conflict}")),
        ("p.md", format!("```json\n{conflict}```")),
        ("p.json", format!("[\n{conflict}]")),
    ] {
        let refused = refusal(name, &text);
        assert!(refused.contains(":2:1: the plan has the conflict markers"), "{refused}");
    }
    assert_eq!(read("p.md", &format!("- [ ] Parse this\n```\n{conflict}```\n")).tasks.len(), 1);
}
