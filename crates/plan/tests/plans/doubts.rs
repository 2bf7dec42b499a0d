//! Flags and boxes that Ralph does not know.

use super::{assert_change, outline, read, refusal};
use ralph_plan::Hints;
use std::path::Path;

#[test]
fn a_lone_flag_that_reads_like_done_is_read_and_ticked() {
    let plan = read("a.yaml", "tasks:\n- {title: A, isTested: true, optional: true}\n- title: B\n");
    assert_eq!((&*outline(&plan), plan.doubts.len()), ("+1 A; 2 B", 0));
    assert_change("a.json", "2", true, r#"[{"title": "A", "tested": true}, {"title": "B", "tested": «false→true»}]"#);
}

#[test]
fn any_other_flag_that_may_mean_done_is_named() {
    let two = r#"[{"title": "A", "built": true, "tested": false}]"#;
    assert!(refusal("a.json", two).contains("`built` or `tested` is true Choose with `--done-key built`"));
    assert!(read("a.json", r#"[{"title": "A", "green": true}]"#).doubts[0].contains("--done-key green"));
    let mixed = r#"[{"title": "A", "tested": true}, {"title": "B", "passes": false, "optional": true}]"#;
    assert!(matches!(&read("a.json", mixed).doubts[..], [only] if only.contains("--done-key tested")));

    let by = |done_key| Hints { done_key: Some(done_key), read_as: None }.parse(Path::new("a.json"), two);
    assert_eq!(by("built").map(|plan| outline(&plan)).ok().as_deref(), Some("+1 A"));
    assert!(by("biult").is_err_and(|error| error.cause.contains("no task has the key `biult`")));
}

#[test]
fn an_open_box_outside_code_that_is_no_task_is_named_by_its_line() {
    for line in ["\x1b[32m- [ ] B\x1b[0m", "- \x1b[1m[ ]\x1b[0m B", "\nTODO: [ ] B", "\n| [ ] | B |", "\n- **[ ]** B"] {
        let plan = read("a.md", &format!("- [ ] A\n{line}\n"));
        assert!(plan.doubts.concat().contains(&format!("line {}", 1 + line.lines().count())), "{line:?}");
    }
    assert_eq!(read("a.md", "Write `- [ ]` lines.\n\n- [ ] A\n\n```\nx [ ] y\n```\n").doubts, [""; 0]);
}

#[test]
fn spec_kit_tasks_share_a_group_only_with_marked_neighbours_of_their_phase() {
    let text = "## A\n- [ ] T001 x\n- [ ] T002 [P] x\n- [ ] T003 [P] x\n## B\n- [ ] T004 [P] x\n- [ ] T005 x [P]\n";
    let groups = |text: &str| Vec::from_iter(read("a.md", text).tasks.iter().filter_map(|task| task.parallel_group));
    assert_eq!((groups(text), groups(&text.replace("[P] ", ""))), (vec![1, 2, 2, 3, 4], vec![]));
}
