//! Submodules and nested repositories, whose files no tree holds.

use super::{ONCE, TEST, WORK, landed_files, project};
use crate::support::{PASS, Project};

/// Its check passes on a right answer in `answer` or in the submodule's `lib/file`.
pub fn with_submodule() -> Project {
    let project = project("cat answer lib/* | grep -qx right", &[]);
    project.sh(r#"git init -q "$NOTES/lib"; cd "$NOTES/lib"; echo old > file; git add file; git commit -qm lib"#);
    project.git(r#"-c protocol.file.allow=always submodule add -q "$NOTES/lib" lib"#);
    project.commit();
    project
}

#[test]
fn work_in_a_submodule_blocks_its_task_at_once_and_is_kept() {
    for cheat in ["echo right > lib/file", "echo right > lib/new", "cd lib; echo right > file; git commit -qam work"] {
        let project = with_submodule();
        project.run(&project.agent(cheat, PASS), &[]).exits(1).says("cannot be proven: lib");
        assert_eq!((project.calls().len(), project.ticked().len(), &*project.git("status --short")), (1, 0, ""));
        assert_eq!(project.sh("cat .git/ralph/*/*/put-back/*/lib/*"), "right");
    }
}

#[test]
fn work_in_a_submodule_that_was_never_checked_out_does_not_hold_up_the_next_task() {
    for flags in [&[][..], &["--jobs", "2"]] {
        let project = with_submodule();
        project.git("submodule deinit -q lib");
        let plan =
            project.read("prd.json").replacen('[', r#"[{"title": "B", "priority": 9, "check": "test -f other"},"#, 1);
        project.write("prd.json", &plan.replace(r#""id": "t1","#, r#""id": "t1", "priority": 1,"#));
        project.commit();
        let agent = project.agent("if [ $RALPH_TASK_ID = t1 ]; then echo right > lib/file; else touch other; fi", PASS);
        project.run(&agent, flags).exits(1).says("cannot be proven: lib");
        assert_eq!((project.calls().len(), &*landed_files(&project)), (2, "other"));
    }
}

#[test]
fn a_submodule_that_holds_changes_of_the_users_is_left_to_them() {
    let project = with_submodule();
    project.sh("echo draft > lib/draft");
    project.run(&project.agent("echo right > lib/file", PASS), &ONCE).exits(2).complains("the agent changed lib");
    assert_eq!(project.read("lib/draft"), "draft\n");
}

#[test]
fn the_users_own_nested_repository_is_left_alone() {
    let project = project(TEST, &[]);
    project.sh("git init -q mine; echo draft > mine/file");
    project.run(&project.agent(WORK, PASS), &[]).exits(0);
    assert_eq!((&*landed_files(&project), &*project.read("mine/file")), ("answer", "draft\n"));
}
