//! A base that moves while the pull request waits.

use super::*;

#[test]
fn a_moved_base_is_merged_in_and_proven_again() {
    needs!("gh");
    let (project, forge) = setting(1);
    move_base(&forge, "touch stricter && echo 'Their entry' > activity.md");
    let flags = merging(&["--check", "test ! -f stricter || test -f repair.txt"]);
    run_honestly(&project, &forge, &flags).exits(0).says("origin/main moved");
    assert_eq!(project.calls(), ["worker t1 1", "worker repair 1"]);
    assert_eq!(forge.git("rev-parse main^{tree}"), forge.git("rev-parse main^2^{tree}"));
    let log = forge.git("show main:activity.md");
    assert!(log.contains("Their entry") && log.contains("t1: Write file 1") && !log.contains("<<<"), "{log}");
    let looked_at = format!("commits/{}/check-runs", forge.git("rev-parse main^2"));
    assert!(forge.count("GET", &looked_at) > 0);
}

#[test]
fn a_conflict_is_resolved_by_the_agent_and_no_marker_is_ever_pushed() {
    needs!("gh");
    let (project, forge) = setting(1);
    move_base(&forge, "echo theirs > t1.txt && echo 'Be kind.' > AGENTS.md");
    let worker = r#"case $RALPH_TASK_ID-$RALPH_ATTEMPT in
        t1-1) echo ours > t1.txt ;; conflict-1) cp t1.txt "$NOTES/seen" ;; *) echo both > t1.txt ;; esac"#;
    forge.run(&project, &project.agent(worker, PASS), &merging(&[])).exits(0);
    assert_eq!(project.calls(), ["worker t1 1", "worker conflict 1", "worker conflict 2", "judge conflict 2"]);
    assert!(project.note("seen").contains("ours\n=======\ntheirs"));
    assert_eq!(forge.git("show main:t1.txt main:AGENTS.md"), "both\nBe kind.");
    assert_eq!(forge.git("rev-parse main^2^2"), forge.git("rev-parse main^1"));
    assert_eq!(forge.git("log -m --format=%h -G'^<<<<<<< ' main -- t1.txt"), "");
}

#[test]
fn a_conflict_that_is_given_up_is_taken_back() {
    needs!("gh");
    let (project, forge) = setting(1);
    move_base(&forge, "echo theirs > t1.txt && touch new.txt && echo 'Their entry' > activity.md");
    let worker = r#"[ $RALPH_TASK_ID != t1 ] && [ ! -f "$NOTES/able" ] && echo "BLOCKED: too hard" && exit
        echo ours > t1.txt"#;
    forge.run(&project, &project.agent(worker, PASS), &merging(&[])).exits(1).says("too hard");
    assert_eq!((project.read("t1.txt"), project.has("new.txt")), ("ours\n".into(), false));
    assert_eq!((project.git("status --porcelain"), project.git("log --merges")), (String::new(), String::new()));
    assert!(forge.state().pulls[0].draft);

    project.sh(r#"touch "$NOTES/able""#);
    resume(&project, &forge).exits(0);
    assert!(forge.state().pulls[0].merged && project.has("new.txt"));
}

#[test]
fn a_file_of_the_users_is_not_overwritten_by_the_base() {
    needs!("gh");
    let (project, forge) = setting(1);
    project.write("notes.txt", "mine\n");
    move_base(&forge, "echo theirs > notes.txt");
    run_honestly(&project, &forge, &merging(&[])).exits(2).complains("notes.txt");
    assert_eq!((project.read("notes.txt"), merges(&forge)), ("mine\n".into(), 0));
}

#[test]
fn a_task_that_the_base_adds_to_the_plan_is_done_too() {
    needs!("gh");
    let (project, forge) = setting(1);
    let task = r#"{"id": "t0", "title": "Theirs", "check": "test -f t0.txt", "passes": false},"#;
    forge.bare.push("main", &format!("sed 's/\\[$/[{task}/' prd.json > new && mv new prd.json"));
    run_honestly(&project, &forge, &merging(&[])).exits(0).complains("starts 1 commit behind origin/main");
    assert_eq!(project.calls(), ["worker t1 1", "worker t0 1"]);
    assert_eq!(project.ticked(), ["t0", "t1"]);
}
