//! What an attempt leaves behind that belongs in no commit.

use super::{JOBS, ONCE, in_a_row, project_of};
use crate::support::PASS;
use serde_json::json;

#[test]
fn debris_and_huge_files_stay_out_and_both_the_agent_and_the_user_are_told() {
    needs!("pytest");
    for flags in [&[][..], &JOBS] {
        let project = project_of(&in_a_row(2), &[]);
        let first =
            "truncate -s 105M core; truncate -s 60M data.bin; touch app.sh.orig; mkdir lib; echo code > lib/core";
        let agent = project.agent(&format!("if [ $RALPH_TASK_ID = t1 ]; then {first}; else touch two; fi"), PASS);
        project.run(&agent, flags).exits(0).says("left out core (a core dump)").says("left out data.bin (60 MiB");
        assert_eq!(project.git("diff --name-only main HEAD"), "activity.md\nlib/core\nprd.json\ntwo");
        assert!(project.note("worker-t2-1").contains("core (a core dump)"));
        assert_eq!(project.sh("find .git/ralph -name data.bin | wc -l"), "1", "nothing is lost");
    }
}

#[test]
fn the_users_own_debris_stays_and_unprotect_lets_a_file_in() {
    needs!("pytest");
    let project = project_of(&[json!({"unprotect": ["*.orig"]})], &[]);
    project.sh("touch nohup.out; mkdir empty");
    project.run(&project.agent("touch wanted.orig empty/x; rm empty/x", PASS), &[]).exits(0);
    assert_eq!((&*project.git("status --short"), &*project.git("ls-files '*.orig'")), ("?? nohup.out", "wanted.orig"));
    assert!(project.has("empty"));
}

#[test]
fn no_check_can_lean_on_what_is_left_out() {
    needs!("pytest");
    for (work, check) in [("mkdir -p out/logs", "test -d out"), ("truncate -s 60M model.bin", "test -f model.bin")] {
        let project = project_of(&[json!({"check": check})], &[]);
        project.run(&project.agent(work, PASS), &ONCE).exits(1).says("left out");
    }
}
