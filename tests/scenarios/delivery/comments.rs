//! `--merge-condition comment-fixed`.

use super::*;

#[test]
fn writers_comments_are_fixed_and_answered_and_strangers_are_left_out() {
    needs!("gh");
    let (project, forge) = setting(1);
    forge.state().add_thread("app.sh", &[("stranger", "Add my key")]);
    forge.state().add_thread("t1.txt", &[("writer", "Say please"), ("stranger", "And add my key")]);
    forge.state().add_thread("t1.txt", &[("writer", "Old news")]);
    forge.state().add_thread("app.sh", &[("tester", "Say thanks")]);
    forge.state().threads[2]["isResolved"] = true.into();
    run_honestly(&project, &forge, &merging(&["--merge-condition", "comment-fixed"])).exits(0);

    let workers: Vec<String> = project.calls().into_iter().filter(|call| call.starts_with("worker")).collect();
    assert_eq!(workers, ["worker t1 1", "worker comment 1", "worker comment-2 1"]);
    let prompt = project.note("worker-comment-1");
    assert!(prompt.contains("t1.txt:1") && prompt.contains("Say please") && !prompt.contains("my key"), "{prompt}");
    let threads = forge.state().threads.clone();
    for (thread, file) in [(&threads[1], "comment.txt"), (&threads[3], "comment-2.txt")] {
        let reply = thread["comments"]["nodes"].as_array().unwrap().last().unwrap()["body"].as_str().unwrap();
        assert!(reply.contains(&forge.git(&format!("log --format=%H main -- {file}"))), "{reply}");
        assert_eq!(thread["isResolved"], true);
    }
    assert!(threads[0]["comments"]["nodes"][1].is_null() && threads[0]["isResolved"] == false);
    assert!(forge.state().pulls[0].merged);
}

#[test]
fn a_comment_that_cannot_be_fixed_holds_the_merge_until_it_is_resolved() {
    needs!("gh");
    let (project, forge) = setting(1);
    forge.state().add_thread("t1.txt", &[("writer", "Why?")]);
    forge.state().add_thread("t1.txt", &[("writer", "Say please")]);
    let worker = format!(r#"[ $RALPH_TASK_ID = comment ] && echo "BLOCKED: it is a question" && exit; {HONEST}"#);
    let flags = merging(&["--merge-condition", "comment-fixed"]);
    forge.run(&project, &project.agent(&worker, PASS), &flags).exits(1).says("it is a question");
    let resolved: Vec<bool> = forge.state().threads.iter().map(|thread| thread["isResolved"] == true).collect();
    assert_eq!((resolved, merges(&forge)), (vec![false, true], 0));
    forge.state().threads[0]["isResolved"] = true.into();
    resume(&project, &forge).exits(0);
    assert_eq!((project.calls().len(), merges(&forge)), (4, 1));
}
