use crate::support::{HONEST, PASS, Project, Ran};
use serde_json::{Value, json};
use std::fs;

/// A task that [`HONEST`] does if it ends up with the id `id`.
fn task(id: &str, after: &[&str]) -> Value {
    json!({"id": id, "title": format!("Write {id}"), "check": format!("test -f {id}.txt"), "dependsOn": after})
}

fn tasks(tasks: &[Value]) -> String {
    json!({ "tasks": tasks }).to_string()
}

/// A planner that runs `script` and then gives each reply in turn.
fn planner(project: &Project, script: &str, replies: &[&str]) -> String {
    for (number, reply) in (1..).zip(replies) {
        fs::write(project.notes.join(format!("reply-{number}")), reply).unwrap();
    }
    project.agent("", &format!("{script}\ncat \"$NOTES/reply-$RALPH_ATTEMPT\""))
}

fn plan(project: &Project, replies: &[&str], args: &[&str]) -> Ran {
    project.ralph(&[&["plan", "--allow-write", "~/../notes", "--agent", &planner(project, "", replies)], args].concat())
}

#[test]
fn an_idea_replaces_the_starter_and_runs() {
    let project = Project::new(&[("app.sh", "echo app\n")]);
    project.ralph(&["init"]).exits(0);
    let reply = json!({"notes": ["Plain text is enough."], "tasks": [task("b", &["a"]), task("a", &[])]});
    plan(&project, &[&format!("Here:\n```json\n{reply:#}\n```")], &["Two {{ files }}"])
        .exits(0)
        .says("Wrote 2 tasks to prd.md");
    let prompt = project.note("planner--1");
    assert!(prompt.contains("Two {{ files }}") && prompt.contains("Nobody can answer"));
    assert_eq!(project.ralph(&["status", "--json"]).json(), json!([]));
    assert_eq!(project.git("log --all --format=%s"), "By the user");
    assert!(!project.has(".git/ralph"));

    project.run(&project.agent(HONEST, PASS), &[]).exits(0);
    assert_eq!(project.calls(), ["planner  1", "worker a 1", "worker b 1"]);
    assert!(["Two {{ files }}", "Plain text is enough."].iter().all(|text| project.note("worker-a-1").contains(text)));
}

#[test]
fn every_fault_goes_back_to_the_planner() {
    let project = Project::new(&[("app.sh", "echo app\n")]);
    let faulty = tasks(&[
        json!({"id": "a", "title": "Green", "check": "test -f app.sh"}),
        json!({"id": "a", "title": "Unchecked", "dependsOn": ["z"]}),
        json!({"title": "Huge", "steps": vec!["Look"; 20], "check": "if"}),
    ]);
    plan(&project, &["Sure!", &faulty, &tasks(&[task("a", &[])])], &["Idea"]).exits(0);
    assert!(project.note("planner--2").contains("holds no JSON object"));
    let prompt = project.note("planner--3");
    for fault in
        ["passes already", "`id` of an earlier", "no `check`", "\"z\", which is no task", "too big", "/bin/sh can read"]
    {
        assert!(prompt.contains(fault), "{fault}\n{prompt}");
    }
}

#[test]
fn a_plan_that_stays_faulty_is_not_written_and_not_lost() {
    let project = Project::folder();
    let cycle = tasks(&[task("a", &["b"]), task("b", &["a"])]);
    let ran = plan(&project, &[&cycle, &cycle, &cycle], &["Idea"]).exits(2).complains("cycle");
    assert_eq!((project.calls().len(), project.sh("ls -A")), (3, String::new()));
    assert_eq!(fs::read_to_string(ran.stderr.trim().rsplit_once(" is in ").unwrap().1).unwrap(), cycle);
}

#[test]
fn checks_see_todays_files_and_change_none() {
    let project = Project::new(&[("app.sh", "old\n"), (".gitignore", "deps\n")]);
    project.write("app.sh", "edited\n");
    project.write("deps/lib", "installed\n");
    let vandal = json!({"title": "Vandal", "check": "rm app.sh; touch litter deps/litter; false"});
    let green = json!({"title": "Green", "check": "grep -q edited app.sh && test -f deps/lib -a ! -f litter"});
    let agent =
        planner(&project, "echo x > app.sh; touch litter", &[&tasks(&[vandal.clone(), green]), &tasks(&[vandal])]);
    project
        .ralph(&["plan", "Idea", "--allow-write", "~/../notes", "--planner", &agent, "--agent", "cmd:false"])
        .exits(0);
    assert!(project.note("planner--2").contains("(\"Green\") passes already"));
    assert_eq!(project.git("status --porcelain"), "M app.sh\n?? prd.md");
    assert_eq!((project.read("app.sh"), project.sh("ls deps")), ("edited\n".into(), "lib".into()));
    assert_eq!(project.sh(r#"ls "$TMPDIR""#), "home\nmy project\nnotes");
}

#[test]
fn in_the_sandbox_the_project_itself_is_read_only() {
    let project = Project::new(&[("app.sh", "echo app\n")]);
    if !crate::sandbox::has_backend(&project, crate::sandbox::ANY) {
        return;
    }
    let check = format!("echo x > '{}/app.sh'", project.root.display());
    project.write("reply", &tasks(&[json!({"title": "A", "check": check})]));
    project.ralph(&["plan", "Idea", "--agent", &format!("cmd:cat '{}/reply'", project.root.display())]).exits(0);
    assert_eq!(project.read("app.sh"), "echo app\n");
}

#[test]
fn a_plan_is_replaced_only_when_asked() {
    let project = Project::with_tasks(1);
    let (before, reply) = (project.read("prd.json"), tasks(&[task("a", &[])]));
    plan(&project, &[&reply], &["Idea"]).exits(2).complains("prd.json exists already");
    plan(&project, &[&reply], &["SPEC.md", "--force"]).exits(2).complains("cannot read SPEC.md");
    plan(&project, &[&reply], &["--split", "t9"]).exits(2).complains("no open task t9");
    assert!(project.calls().is_empty());

    let editing = planner(&project, &format!("echo >> '{}/prd.json'", project.root.display()), &[&reply]);
    let ran = project.ralph(&["plan", "Idea", "--force", "--sandbox", "off", "--agent", &editing]);
    ran.exits(2).complains("changed while the planner worked").complains("The planner's version is in");
    assert_eq!(project.read("prd.json"), before + "\n");

    assert_eq!(plan(&project, &[&reply], &["Idea", "--force", "--json"]).exits(0).json()[0]["id"], "a");
    project.ralph(&["tasks"]).exits(0).says("1 task:").says("Write a");
}

#[test]
fn a_spec_is_read_and_left_alone() {
    let project = Project::new(&[("prd.md", "# Spec\n\nGreet by name.\n")]);
    plan(&project, &[&tasks(&[task("a", &[])])], &["prd.md"]).exits(0).says("Review prd.json, then `ralph run`");
    assert!(project.note("planner--1").contains("Greet by name."));
    assert!(project.read("prd.json").contains("The specification is prd.md."));
    assert_eq!(project.git("status --porcelain"), "?? prd.json");
}

#[test]
fn extending_keeps_the_plans_format_and_ids() {
    let project = Project::new(&[("tasks.md", "* [x] T001 Old\r\n")]);
    plan(&project, &[&tasks(&[task("b", &["a"]), task("a", &["T001"])])], &["More", "--extend"]).exits(0);
    assert!(project.note("planner--1").contains("T001: Old (done)"));
    assert_eq!(
        project.read("tasks.md"),
        "* [x] T001 Old\r\n* [ ] T002 Write a\r\n  - check: `test -f a.txt`\r\n  - dependsOn: T001\r\n\
         * [ ] T003 Write b\r\n  - check: `test -f b.txt`\r\n  - dependsOn: T002\r\n"
    );
}

#[test]
fn a_blocked_task_is_split_and_then_lands() {
    let project = Project::with_plan(vec![task("t1", &[]), task("t2", &["t1"])]);
    project.run(&project.agent("echo 'BLOCKED: far too much'", PASS), &[]).exits(1);
    let ran = plan(&project, &[&tasks(&[task("t3", &[]), task("t4", &[])])], &["--split", "t1"]);
    ran.exits(0).says("`ralph retry prd t1` and `ralph run`");
    assert!(project.note("planner-t1-1").contains("far too much"));

    project.ralph(&["retry", "prd", "t1"]).exits(0);
    project.run(&project.agent(HONEST, PASS), &[]).exits(0);
    let workers: Vec<_> = project.calls().iter().skip(2).map(|call| call[..9].to_owned()).collect();
    assert_eq!(workers, ["worker t3", "worker t4", "worker t1", "worker t2"]);
}

#[test]
fn the_budget_holds_for_the_planner() {
    let project = Project::folder();
    let slow = planner(&project, "sleep 600", &[]);
    project.ralph(&["plan", "Idea", "--allow-write", "~/../notes", "--agent", &slow, "--max-time", "1s"]).exits(3);
    plan(&project, &[], &["Idea", "--max-cost", "1"]).exits(2).complains("--max-cost cannot be kept");
}

#[test]
fn with_no_terminal_the_planner_is_told_to_decide() {
    let project = Project::folder();
    plan(&project, &[r#"{"questions": ["Which?"]}"#, &tasks(&[task("a", &[])])], &["Idea"]).exits(0);
    assert!(project.note("planner--2").contains("- nobody can answer questions now"));
}

#[test]
fn forever_reads_the_same_reply() {
    let project = Project::with_tasks(1);
    let reply = json!({"user_stories": [task("t2", &["elsewhere"]), {"title": "Unchecked"}]});
    project.run(&project.agent(HONEST, &format!("echo '{reply}'")), &["--forever"]);
    assert_eq!(project.ticked(), ["t1", "t2"]);
    assert!(!project.read("prd.json").contains("Unchecked"));
}

/// The terminal is the outside world here, so the interview is driven through the engine.
#[test]
fn the_users_answers_reach_the_planner_and_the_plan() {
    use ralph_engine::{Control, Host, SandboxMode, Settings, planning};
    let project = Project::folder();
    let questions = r#"{"questions": [{"question": "Which store?", "options": ["SQLite"]}, "What colour?", "More?"]}"#;
    let agent = planner(&project, "", &[questions, &tasks(&[task("a", &[])])]);
    let mut settings = Settings { agent, ..Settings::default() };
    settings.sandbox.mode = SandboxMode::Off;
    let env = project.command("sh").get_envs().filter_map(|(name, value)| Some((name, value?))).collect();
    let view = std::sync::Arc::new(|_: &_, _: &_| ());
    let program = env!("CARGO_BIN_EXE_ralph").into();
    let host = Host {
        env,
        program,
        control: Control::default(),
        view,
        named_agents: [].into(),
        local_model: None,
        fleet: None,
    };
    let (root, path, work) = (project.root.clone(), project.root.join("prd.md"), planning::Work::New);
    let request = planning::Request { root, path, work, idea: "Idea".into(), spec: None, settings };
    let user = |question: &planning::Question| (question.text != "More?").then(|| question.options.concat());

    let planned = planning::plan(request, Some(&user), &host).unwrap();
    assert!(project.note("planner--1").contains("The user is at the keyboard"));
    let prompt = project.note("planner--2");
    assert!(
        prompt.contains("- Which store?\n  SQLite\n- What colour?\n  (left to you)\n") && prompt.contains("Nobody can")
    );
    assert!(planned.plan.context.contains("Which store? SQLite") && !planned.plan.context.contains("colour"));
}

#[test]
fn a_task_with_nested_boxes_can_be_split() {
    let project = Project::new(&[("plan.md", "- [ ] Whole\n  - [ ] Nested\n- [ ] Other\n")]);
    plan(&project, &[&tasks(&[task("a", &[]), task("b", &[])])], &["--split", "1"]).exits(0);
    assert_eq!(project.ralph(&["tasks", "--json"]).json().as_array().unwrap().len(), 5);
}
