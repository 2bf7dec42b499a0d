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
