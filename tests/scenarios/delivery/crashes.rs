//! `kill -9` just after the forge or git has acted, and before Ralph hears of it.

use super::*;
use crate::{forge::Request, support::wait_until};
use std::{fs, process::Stdio, sync::mpsc};

fn crash_at(project: &Project, forge: &Forge, flags: &[&str], moment: fn(&Request) -> bool) {
    let ((reached, has_reached), (killed, was_killed)) = (mpsc::channel(), mpsc::channel::<()>());
    forge.after(move |request| {
        if moment(request) && reached.send(()).is_ok() {
            was_killed.recv().ok();
        }
    });
    let mut command = project.loop_command("run", &project.agent(HONEST, PASS), flags);
    let mut ralph = forge.connect(&mut command).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the forge has acted", || has_reached.try_recv().is_ok());
    ralph.kill().unwrap();
    ralph.wait().unwrap();
    drop(killed);
}

#[test]
fn crashes_make_no_second_pull_request_reply_or_merge() {
    needs!("gh");
    let (project, forge) = setting(1);
    forge.state().add_thread("t1.txt", &[("writer", "Say please")]);
    forge.state().methods = vec!["squash"];
    let flags = merging(&["--merge-condition", "comment-fixed"]);
    crash_at(&project, &forge, &flags, |request| request.is("POST", "pulls"));
    crash_at(&project, &forge, &flags, |request| request.body["variables"]["body"].is_string());
    crash_at(&project, &forge, &flags, |request| request.method == "PUT");
    run_honestly(&project, &forge, &flags).exits(0).says("merged into main");

    assert_eq!((forge.count("POST", "pulls"), merges(&forge)), (1, 1));
    assert_eq!(forge.state().threads[0]["comments"]["nodes"].as_array().unwrap().len(), 2);
    assert_eq!(project.calls(), ["worker t1 1", "worker comment 1", "judge comment 1"]);
    assert_eq!((forge.git("branch"), project.git("branch")), ("* main".into(), "* main".into()));

    run_honestly(&project, &forge, &flags).exits(0).says("no work for a pull request");
    assert_eq!(forge.count("POST", "pulls"), 1);
}

/// Runs with a git that kills Ralph just after the first call whose arguments fit `pattern`.
fn crash_after_git(project: &Project, forge: &Forge, agent: &str, flags: &[&str], pattern: &str) {
    let (bin, git) = (project.notes.join("bin"), project.sh("command -v git"));
    fs::create_dir_all(&bin).unwrap();
    // HEAD's lock is given up only after the branch has moved, so a crash in a landing can leave it.
    let lock = format!("case \"$*\" in *ralph:?land*) touch \"$({git} rev-parse --git-path HEAD.lock)\" ;; esac");
    let script = format!("#!/bin/sh\n{git} \"$@\" || exit\ncase \"$*\" in {pattern}) {lock}; kill -9 $PPID ;; esac\n");
    fs::write(bin.join("git.txt"), script).unwrap();
    project.sh(r#"install "$NOTES/bin/git.txt" "$NOTES/bin/git""#);
    let mut command = project.loop_command("run", agent, flags);
    command.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
    Ran::from(forge.connect(&mut command).output().unwrap()).exits(-1);
}

#[test]
fn crashes_while_merging_the_base_or_tidying_lose_and_repeat_nothing() {
    needs!("gh");
    let (project, forge) = setting(1);
    forge.bare.push("main", "echo theirs > t1.txt && touch new.txt && echo 'Their entry' > activity.md");
    let worker = "if [ $RALPH_TASK_ID = t1 ]; then echo ours > t1.txt; else echo both > t1.txt; fi";
    let (agent, flags) = (project.agent(worker, PASS), merging(&["--worktree"]));
    // With this setting it is git that moves the branch, so that the crash can follow at once.
    project.git("config core.fsync reference");
    for pattern in ["*checkout-index*", "*commit-tree*-p*-p*", "*ralph:?land*", "*ralph:?land*", "*branch*--delete*"] {
        crash_after_git(&project, &forge, &agent, &flags, pattern);
        assert_eq!(project.sh("find .git -name HEAD.lock").is_empty(), !pattern.contains("land"));
    }
    forge.run(&project, &agent, &flags).exits(0);
    assert_eq!(project.calls(), ["worker t1 1", "worker conflict 1", "judge conflict 1"]);
    assert_eq!((forge.count("POST", "pulls"), merges(&forge)), (1, 1));
    assert_eq!(forge.git("show main:t1.txt main:new.txt"), "both");
    assert!(forge.git("show main:activity.md").contains("Their entry"));
    assert_eq!(project.git("branch"), "* main");
}
