//! Git's locks, its collection of garbage, and its settings.

use super::*;
use crate::support::NO_SANDBOX;
use std::fs;

#[test]
fn the_lock_of_a_commit_that_waits_in_an_editor_is_left_alone() {
    let mut night = Night::new(During::Attempt, &[]);
    night.agent = night.project.agent(&format!("{HONEST}; [ -e $NOTES/go ] || {{ {WAIT}; exit 1; }}"), PASS);
    let editor = "touch $NOTES/editing; until [ -e $NOTES/saved ]; do sleep 0.05; done; echo Mine >";
    let script = format!(
        "echo mine >> app.sh; (GIT_EDITOR='{editor}' git commit -qa; echo $? > $NOTES/ended) > /dev/null 2>&1 &
        until [ -e $NOTES/editing ]; do sleep 0.05; done"
    );
    let ran = night.with_user(&script);
    night.project.sh("touch $NOTES/saved");
    ran.exits(2).complains("still running");
    wait_until("the commit ends", || !night.project.note("ended").is_empty());
    assert_eq!(night.project.note("ended"), "0\n");
    night.goes_on();
    assert_eq!(night.project.landed()[0], "Mine");
}

#[test]
fn collecting_garbage_during_a_check_takes_nothing_from_the_loop() {
    for flags in [&[][..], &["--jobs", "2"], &["--completion", "only-edit"]] {
        let night = Night::new(During::Check, flags);
        night.with_user("git gc -q --prune=now").exits(0);
        assert_eq!((night.project.ticked().len(), night.project.calls().len()), (2, 2), "{flags:?}");
        assert_eq!(night.project.git("for-each-ref refs/ralph/prd/held"), "");
        night.project.git("fsck --connectivity-only");
    }
}

#[test]
fn a_loop_whose_work_was_pruned_reads_it_from_the_files_again() {
    let prune = "git for-each-ref --format='delete %(refname)' refs/ralph | git update-ref --stdin; git prune";
    // `git prune` destroys a commit that any program makes while it runs, so the other job's task lands first.
    let landed = "until git log -1 --format=%s | grep -q 'file 2'; do sleep 0.05; done; sleep 1;";
    for (flags, wait) in [(&[][..], ""), (&["--jobs", "2"], landed)] {
        let (night, prune) = (Night::new(During::Check, flags), &format!("{wait} {prune}"));
        night.with_user(prune);
        night.goes_on();
        night.project.git("fsck --connectivity-only");

        let night = Night::new(During::Check, flags);
        night.with_user(prune);
        night.project.ralph(&["cancel"]).exits(0);
    }
}

#[test]
fn the_users_git_settings_are_read_as_they_were_and_never_written() {
    let mut night = Night::new(During::Attempt, &NO_SANDBOX);
    let system = night.project.home.join("system-config");
    fs::write(&system, "[url \"a \\\"b\\\".c\"]\ninsteadOf = \"x\\\\y\\n;z\"\n[core]\nprecomposeUnicode\n").unwrap();
    night.project.env.extend([("GIT_CONFIG_SYSTEM", system.into()), ("GIT_CONFIG_NOSYSTEM", "0".into())]);
    let script = "git config --global user.name Another; git config --file $GIT_CONFIG_SYSTEM a.b c";
    night.with_user(script).exits(0).complains(".gitconfig").complains("system-config");

    assert_eq!(night.project.sh("git config user.name; git config a.b"), "Another\nc");
    assert_eq!(night.project.git("log -1 --format=%an"), "Tester");
    let read = |file: &str| night.project.git(&format!("config --file {file} --get-regexp '^url|precompose'"));
    assert_eq!(read(".git/ralph/loops/1-prd/git-settings/config"), read("$GIT_CONFIG_SYSTEM"));
}

#[test]
fn a_file_elsewhere_that_the_repository_includes_stops_the_run_when_it_changes() {
    let night = Night::new(During::Attempt, &NO_SANDBOX);
    night.project.git("config include.path ~/work-config");
    night.with_user("git config --file ~/work-config a.b c").exits(2).complains("work-config changed");
    night.goes_on();
    assert_eq!(night.project.git("config a.b"), "c");
}
