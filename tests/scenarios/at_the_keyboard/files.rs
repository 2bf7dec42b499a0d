//! What the user writes and stages.

use super::*;

const ONLY_EDIT: [&str; 2] = ["--completion", "only-edit"];

#[test]
fn an_edit_and_a_new_file_during_a_check_can_be_brought_back() {
    for flags in [&[][..], &ONLY_EDIT] {
        let night = Night::new(During::Check, flags);
        let ran = night.with_user("echo mine >> app.sh; echo idea > 'my notes'").exits(0);
        assert_eq!(night.project.git("log --branches --format=%h -- 'my notes'"), "");
        night.bring_back(&ran);
        assert_eq!(night.project.sh("cat app.sh 'my notes' t2.txt"), "echo app\nmine\nidea\ndone");
    }
}

#[test]
fn secrets_that_are_written_during_a_check_are_kept_outside_git() {
    let night = Night::new(During::Check, &[]);
    night.project.write(".env", "KEY=old\n");
    let ran = night.with_user("echo KEY=hunter1 > .env; echo KEY=hunter2 > secrets.env").exits(0);
    assert!(!night.git_holds("hunter"));
    night.bring_back(&ran);
    assert_eq!(night.project.sh("cat .env secrets.env"), "KEY=hunter1\nKEY=hunter2");
}

#[test]
fn a_version_that_is_only_in_the_index_can_be_brought_back() {
    for during in [During::Attempt, During::Check] {
        let night = Night::new(during, &[]);
        let ran = night.with_user("echo staged >> app.sh; git add app.sh; echo 'echo app' > app.sh").exits(0);
        night.bring_back(&ran);
        assert_eq!(night.project.git("show :app.sh"), "echo app\nstaged", "{during:?}");
    }
}

#[test]
fn with_no_commits_what_is_staged_during_a_check_stays_and_during_an_attempt_is_told() {
    for during in [During::Attempt, During::Check] {
        let night = Night::new(during, &ONLY_EDIT);
        night.project.write("app.sh", "echo mine\n");
        let ran = night.with_user("git add app.sh").exits(0);
        if let During::Attempt = during {
            night.bring_back(&ran);
        }
        assert_eq!(night.project.git("diff --cached --name-only"), "app.sh", "{during:?}");
    }
}

#[test]
fn an_edit_to_a_file_that_the_work_changes_too_can_be_brought_back() {
    for (flags, code) in [(&["--jobs", "2"], 0), (&["--final-check", "true"], 0), (&["--max-iterations", "1"], 3)] {
        let mut night = Night::new(During::Check, flags);
        night.project.sh("seq 20 > app.sh; git commit -qam Long");
        let edit = "[ $RALPH_TASK_ID = t2 ] || sed -i s/^1$/agent/ app.sh";
        night.agent = night.project.agent(&format!("{HONEST}; {edit}"), PASS);
        if code == 3 {
            night.flags.extend(["--check".into(), "test ! -f t1.txt".into()]);
        }
        let ran = night.with_user("echo mine >> app.sh").exits(code);
        night.bring_back(&ran);
        assert_eq!(night.project.sh("grep -v '[0-9]' app.sh; cat t1.txt"), "agent\nmine\ndone", "{flags:?}");
    }
}

#[test]
fn a_loop_that_never_started_leaves_the_copies_that_it_made() {
    let mut night = Night::new(During::Attempt, &["--baseline", "stop"]);
    night.flags.extend(["--check".into(), format!("{WAIT}; false")]);
    night.project.write("notes/today", "old\n");
    let ran = night.with_user("echo new > notes/today").exits(2);
    night.project.sh("rm -r notes");
    night.project.sh(ran.stdout.lines().find_map(|line| line.split_once("to bring it back: ")).unwrap().1);
    assert_eq!(night.project.read("notes/today"), "new\n");
}

#[test]
fn no_ref_of_the_loops_leads_to_a_secret_that_was_staged_or_typed_into_a_tracked_file() {
    let night = Night::new(During::Check, &ONLY_EDIT);
    night.project.sh("echo KEY= > prod.env; git add prod.env; git commit -qm Template; echo KEY=hunter1 > .env");
    night.with_user("git add -A; echo KEY=hunter2 > prod.env").exits(0);
    assert_eq!(night.project.git("grep hunter $(git for-each-ref --format='%(refname)'); true"), "");
}

#[test]
fn an_untracked_file_that_is_unstaged_for_a_commit_is_told_of() {
    let night = Night::new(During::Check, &[]);
    night.project.write("draft", "mine\n");
    let ran = night.with_user("git add draft").exits(0);
    night.bring_back(&ran);
    assert_eq!(night.project.git("status --porcelain"), "A  draft");
}

const INSTALL: &str = "mkdir -p .venv/lib; echo home > .venv/pyvenv.cfg; echo patched > .venv/lib/mine.py";

#[test]
fn a_dependency_folder_that_is_made_during_a_check_stays_and_is_in_no_commit() {
    for flags in [&[][..], &ONLY_EDIT] {
        let night = Night::new(During::Check, flags);
        night.with_user(INSTALL).exits(0);
        assert_eq!(night.project.read(".venv/lib/mine.py"), "patched\n");
        assert!(!night.git_holds("patched"));
    }
}

#[test]
fn a_dependency_folder_that_goes_with_blocked_work_can_be_brought_back() {
    let night = Night::new(During::Attempt, &["--max-attempts", "1"]);
    let ran = night.with_user(INSTALL).exits(1);
    assert!(!night.project.has(".venv"));
    night.bring_back(&ran);
    assert_eq!(night.project.read(".venv/lib/mine.py"), "patched\n");
}
