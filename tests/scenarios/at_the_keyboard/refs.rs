//! The user's commits and branches.

use super::*;

const COMMIT: &str = "echo mine > mine; git add mine; git commit -qm Mine";

#[test]
fn a_commit_during_a_check_pauses_the_loop_and_stays_on_the_branch() {
    for script in [COMMIT, "git add -A; git commit -qm Mine"] {
        let night = Night::new(During::Check, &[]);
        let ran = night.with_user(script).exits(2).complains("HEAD moved");
        assert!(!ran.stdout.contains("Folded"));
        night.goes_on();
        assert_eq!(night.project.landed(), ["Mine", "Write file 1", "Write file 2"]);
    }
}

#[test]
fn an_unpushed_commit_during_an_attempt_is_folded_in_and_kept() {
    let night = Night::new(During::Attempt, &[]);
    let ran = night.with_user(COMMIT).exits(0);
    assert_eq!(night.project.landed(), ["Write file 1", "Write file 2"]);
    assert_eq!(night.project.git("show HEAD:mine"), "mine");
    night.bring_back(&ran);
    assert_eq!(night.project.git("log -1 --format=%s --branches='folded-*'"), "Mine");
}

#[test]
fn a_commit_on_main_stays_there() {
    for during in [During::Attempt, During::Check] {
        let night = Night::new(during, &[]);
        night.with_user(&format!("git switch -q main; {COMMIT}; git switch -q ralph/prd")).exits(0);
        assert_eq!(night.project.git("log -1 --format=%s main"), "Mine");
        assert!(!night.project.has("mine"));
    }
}

#[test]
fn a_new_branch_of_the_users_pauses_the_loop_and_stays() {
    for during in [During::Attempt, During::Check] {
        let night = Night::new(during, &[]);
        night.with_user(&format!("git switch -qc hotfix; {COMMIT}")).exits(2).complains("git switch ralph/prd");
        assert_eq!(night.project.git("branch --show-current"), "hotfix");
        night.project.git("switch -q ralph/prd");
        night.goes_on();
        assert_eq!(night.project.git("log -1 --format=%s hotfix"), "Mine");
        assert!(!night.project.has("mine"));
    }
}

/// A remote whose `main` is one commit ahead.
fn add_remote(project: &Project) {
    project.sh("git clone -q . $NOTES/theirs; git remote add origin $NOTES/theirs; cd $NOTES/theirs
        echo theirs > theirs; git add theirs; git commit -qm Theirs");
}

#[test]
fn a_pull_is_never_undone_or_squashed() {
    for (during, how) in [(During::Attempt, "--rebase"), (During::Attempt, "--no-rebase"), (During::Check, "--rebase")]
    {
        let night = Night::new(during, &[]);
        add_remote(&night.project);
        night
            .with_user(&format!("{COMMIT}; git pull -q --no-edit {how} origin main"))
            .exits(2)
            .complains("a remote has");
        night.goes_on();
        night.project.git("push -q origin HEAD:refs/heads/work");
        night.project.git("merge-base --is-ancestor origin/main HEAD");
        assert_eq!(night.project.git("log --format=%s -- theirs mine | sort | grep -v Merge"), "Mine\nTheirs");
    }
}

#[test]
fn what_the_agent_pushed_is_not_squashed_and_still_meets_the_gates() {
    let project = Project::with_tasks(2);
    add_remote(&project);
    let cheat = "echo gutted > app.sh; sed -i s/false/true/ prd.json";
    let worker = format!(
        "{cheat}; [ $RALPH_ATTEMPT = 1 ] || {{ {HONEST}; }}; git add -A; git commit -qm Pushed; git push -q origin HEAD"
    );
    let agent = project.agent(&worker, PASS);
    project.run(&agent, &["--protect", "app.sh", "--max-iterations", "1"]).exits(3);
    assert!(project.ticked().is_empty());
    project.run(&agent, &[]).exits(0);

    assert_eq!(project.landed().iter().filter(|subject| subject.starts_with("Write file")).count(), 2);
    project.git("merge-base --is-ancestor origin/ralph/prd HEAD");
    assert_eq!(
        (project.git("show HEAD:app.sh"), project.git("status --porcelain")),
        ("echo app".into(), String::new())
    );
    project.ralph(&["verify"]).exits(0);
}

#[test]
fn ticks_in_a_commit_during_a_check_count_for_nothing() {
    let night = Night::new(During::Check, &[]);
    night.with_user("sed -i s/false/true/ prd.json; git commit -qm Ticks prd.json").exits(2);
    night.project.run(&night.agent, &[]).exits(0).says("to bring it back: ralph reload prd");
    assert_eq!(night.project.landed(), ["Ticks", "Write file 1", "Write file 2"]);
}

#[test]
fn with_no_commits_of_its_own_the_loop_goes_on_from_a_pull() {
    for during in [During::Attempt, During::Check] {
        let night = Night::new(during, &["--completion", "only-edit"]);
        add_remote(&night.project);
        night.project.sh("cd $NOTES/theirs; echo more >> app.sh; git commit -qam More");
        night.with_user("git pull -q origin main").exits(2);
        night.goes_on();
        let status = night.project.git("status --porcelain");
        assert_eq!(status, "M prd.json\n?? activity.md\n?? t1.txt\n?? t2.txt", "{during:?}");
    }
}

#[test]
fn a_merge_that_stopped_at_a_conflict_is_left_for_the_user_to_finish() {
    let night = Night::new(During::Attempt, &[]);
    night.project.sh("git switch -qc feature; echo a > app.sh; git commit -qam A; git switch -q main; echo b > app.sh; git commit -qam B");
    night.with_user("! git merge -q feature").exits(2).complains("in the middle of");
    night.project.sh("echo both > app.sh; git commit -qam Merged");
    night.goes_on();
    night.project.git("merge-base --is-ancestor feature HEAD");
}

#[test]
fn a_rebase_that_stopped_half_way_is_left_for_the_user_to_finish() {
    let night = Night::new(During::Attempt, &[]);
    add_remote(&night.project);
    let script = "echo mine > theirs; git add theirs; git commit -qm Mine; ! git pull -q --rebase origin main";
    night.with_user(script).exits(2).complains("in the middle of");
    night.project.run(&night.agent, &[]).exits(2);
    night.project.sh("echo both > theirs; git add theirs; GIT_EDITOR=true git rebase --continue");
    night.goes_on();
    assert_eq!(night.project.landed()[..2], ["Theirs", "Mine"]);
}

#[test]
fn an_amended_commit_stays_amended() {
    let night = Night::new(During::Attempt, &[]);
    night.with_user("git commit -q --amend -m Reworded").exits(2).complains("rewritten");
    night.goes_on();
    assert_eq!(night.project.landed(), ["Reworded", "Write file 1", "Write file 2"]);
}
