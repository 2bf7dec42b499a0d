//! `ralph review`, in a real terminal.

use super::*;
use crate::pane::Pane;

#[test]
fn one_key_each_answers_accepts_redoes_and_undoes_and_the_place_is_remembered() {
    needs!("tmux");
    let project = Project::with_tasks(4);
    project.run(&project.agent(&format!("{ASKS}\n{HONEST}; echo 'I kept it short.'"), PASS), &[]).exits(1);
    project.ralph(&["review"]).exits(2).complains("ralph show prd");

    let pane = Pane::open(&project, "review", "");
    pane.shows(&["1 of 4", "B) in memory", "+half", "a answer"]);
    pane.press(&["a", "-q in memory", "Enter"]).shows(&[
        "Answered t1",
        "t2: Write file 2",
        "checked",
        "I kept it short.",
        "+done",
    ]);
    pane.press(&["a"]).shows(&["Accepted t2", "3 of 4"]);
    pane.press(&["q"]).is_restored(0);
    drop(pane);

    let pane = Pane::open(&project, "review", "");
    pane.shows(&["t3: Write file 3"]);
    pane.press(&["r", "Too short", "Enter"]).shows(&["Took out and reopened t3", "t4: Write file 4"]);
    pane.press(&["u"]).shows(&["Took out and skipped t4"]);
    pane.press(&["n"]).shows(&["That was the last task", "Next: `ralph resume prd`"]);
    project.ralph(&["resume"]).exits(0);
    assert!(project.note("worker-t1-2").contains("-q in memory") && project.note("worker-t3-2").contains("Too short"));
    assert_eq!(files(&project), "half.txt t1.txt t2.txt t3.txt");
}
