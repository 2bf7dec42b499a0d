//! `--variants`.

use crate::support::{HONEST, PASS, Project, Ran};

#[test]
fn each_variant_is_built_on_its_own_branch_by_the_agent_whose_turn_it_is() {
    let project = Project::with_tasks(2);
    let wordy = project.agent("if [ $RALPH_TASK_ID = t1 ]; then seq 5 > t1.txt; fi", PASS);
    let ran = project.run(&project.agent(HONEST, PASS), &["--agent", &wordy, "--variants", "2"]).exits(0);

    let row = |branch: &str| ran.stdout.lines().rfind(|line| line.starts_with(branch)).unwrap().to_owned();
    assert!(
        row("ralph/prd-1").contains("2/2") && row("ralph/prd-1").ends_with("+2 -0 in 2 files, at least checked"),
        "{}",
        ran.stdout
    );
    assert!(
        row("ralph/prd-2").contains("blocked") && row("ralph/prd-2").ends_with("+5 -0 in 1 file, at least checked")
    );
    assert_eq!(project.git("show ralph/prd-1:t2.txt"), "done");
    assert_eq!(
        (project.git("status --porcelain --branch").as_str(), project.git("worktree list").lines().count()),
        ("## main", 1)
    );

    project.ralph(&["retry", "prd-2"]).exits(0);
    project.ralph(&["resume", "prd-2", "--agent", &project.agent(HONEST, PASS)]).exits(0);
    assert_eq!((project.git("show ralph/prd-2:t2.txt").as_str(), project.has("t2.txt")), ("done", false));
}

#[test]
fn a_plan_that_git_does_not_track_is_built_in_full_by_each_and_resumes() {
    let project = Project::new(&[("app.sh", "")]);
    let plan = "- [ ] One\n  - check: `test -f 1.txt`\n- [ ] Two\n  - check: `test -f 2.txt`\n";
    project.write("plan.md", plan);
    let agent = project.agent(HONEST, PASS);
    project.run(&agent, &["--variants", "2", "--max-iterations", "1"]).exits(3);
    let events = project.run(&agent, &["--variants", "2", "--json"]).exits(0).events();

    assert_eq!((project.calls().len(), project.read("plan.md").as_str()), (4, plan));
    let [.., table, last] = &events[..] else { panic!() };
    assert_eq!((&table["variants"][1]["tasks_done"], &last["type"]), (&2.into(), &"loop.finished".into()));
}

#[test]
fn what_stops_one_from_starting_stops_them_all() {
    let project = Project::with_tasks(1);
    let agent = project.agent(HONEST, PASS);
    for verb in ["run", "start"] {
        let mut ralph = project.loop_command(verb, &agent, &["--variants", "2", "--setup", r#"[ "${PWD##*-}" = 1 ]"#]);
        Ran::from(ralph.output().unwrap()).exits(2).complains("--setup");
    }
    project.run(&agent, &["--variants", "2", "--completion", "only-edit"]).exits(2).complains("--variants");
    assert!(project.calls().is_empty());
}
