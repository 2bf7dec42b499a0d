//! A person's commits between runs.

use super::*;

#[test]
fn a_revert_or_a_reset_opens_the_task_again_whether_git_tracks_the_plan_or_not() {
    for script in ["git revert --no-edit HEAD", "git reset --hard HEAD~1"] {
        for is_tracked in [true, false] {
            let project = Project::with_tasks(2);
            if !is_tracked {
                project.sh("git rm -q --cached prd.json && git commit -qm Untrack");
            }
            project.run(&project.agent(HONEST, PASS), &[]).exits(0);
            project.sh(script);
            assert_eq!(
                (progress(&project), &shown(&project, "t2")["grade"]),
                ("paused 1/2".into(), &Value::Null),
                "{script}"
            );
            project.ralph(&["resume"]).exits(0);
            assert_eq!((files(&project), project.ticked().len()), ("t1.txt t2.txt".into(), 2), "{script}");
        }
    }
}

#[test]
fn work_that_is_put_back_has_its_grade_again() {
    let project = finished(2, &[]);
    project.git("reset -q --hard HEAD~1");
    assert_eq!(progress(&project), "paused 1/2");
    project.git("reset -q --hard ORIG_HEAD");
    assert_eq!((progress(&project), &shown(&project, "t2")["grade"]), ("completed 2/2".into(), &json!("checked")));
}

#[test]
fn an_amended_or_squashed_task_is_followed_to_its_new_commit() {
    let project = finished(3, &[]);
    for script in ["echo more >> t3.txt; git commit -qa --amend --no-edit", "git commit -q --amend -m Mine"] {
        project.sh(script);
        let task = shown(&project, "t3");
        assert_eq!((&task["commit"], &task["grade"]), (&json!(project.git("rev-parse HEAD")), &json!("checked")));
    }
    project.sh("git reset -q --soft HEAD~2 && git commit -qm Squashed");
    assert_eq!(progress(&project), "completed 3/3");
    project.ralph(&["undo", "t3"]).exits(2).complains("t2: Write file 2 (landed in one commit with t3)");
}

#[test]
fn a_task_keeps_its_key_when_a_line_above_it_is_deleted() {
    let project = Project::new(&[("prd.md", "- [ ] One\n- [ ] Two\n- [ ] Three\n")]);
    let agent = project.agent(r#"touch "$(sed -n 's/^# Task .*: //p' $PROMPT).txt""#, PASS);
    project.run(&agent, &["--max-iterations", "2"]).exits(3);
    project.sh("sed -i 1d prd.md; git commit -qam Tidy");
    project.run(&agent, &[]).exits(0);
    let trailers =
        |key| project.sh(&format!("git log --format='%(trailers:key=Ralph-{key},valueonly)' | sort -u | grep -c ."));
    assert_eq!([trailers("Task"), trailers("Key")], ["2", "3"]);

    project.ralph(&["undo", "1"]).exits(0);
    assert_eq!(
        (files(&project), project.read("prd.md")),
        ("One.txt Three.txt".into(), "- [-] Two\n- [x] Three\n".into())
    );
}

#[test]
fn a_persons_commit_to_the_same_file_is_not_taken_for_the_tasks() {
    let project = Project::with_tasks(2);
    project.sh("git rm -q --cached prd.json && git commit -qm Untrack");
    project.run(&project.agent(HONEST, PASS), &[]).exits(0);
    project.sh("git reset -q --hard HEAD~1; echo mine > t2.txt; git add t2.txt; git commit -qm Mine");
    assert_eq!(progress(&project), "paused 1/2");
}

#[test]
fn a_file_that_was_amended_into_a_task_goes_only_with_cascade() {
    let project = finished(1, &[]);
    project.sh("touch mine.txt; git add mine.txt; git commit -q --amend --no-edit");
    project.ralph(&["undo", "t1"]).exits(2).complains("has come to change mine.txt too");
    project.ralph(&["undo", "t1", "--cascade"]).exits(0);
    assert_eq!(files(&project), "");
}

#[test]
fn a_tick_that_a_person_sets_after_their_revert_stands() {
    let project = finished(2, &[]);
    project.sh("git revert --no-edit HEAD; git checkout -q HEAD~1 prd.json; echo mine > t2.txt; git add .; git commit -qm Mine");
    assert_eq!((progress(&project), &shown(&project, "t2")["grade"]), ("completed 2/2".into(), &Value::Null));
}
