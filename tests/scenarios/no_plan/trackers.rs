//! `cmd:COMMAND`, `beads:`, `--on-done` and `--on-blocked`.

use super::*;

const REPORT: [&str; 4] = [
    "--on-done",
    r#"echo "done $RALPH_TASK_ID $RALPH_COMMIT" >> $NOTES/told"#,
    "--on-blocked",
    r#"echo "blocked $RALPH_TASK_ID $RALPH_REASON" >> $NOTES/told"#,
];

#[test]
fn a_command_is_asked_between_tasks_and_told_once_of_each() {
    let project = Project::new(&[("list.sh", "cat $NOTES/tasks\n")]);
    let list = |tasks: Value| std::fs::write(project.notes.join("tasks"), tasks.to_string()).unwrap();
    let args = [&["cmd:sh list.sh"], &REPORT[..]].concat();
    let worker = r#"sed -i 's/First/First, edited/; s/]$/,{"id": "B", "title": "Second"}]/' $NOTES/tasks
        echo 'touch $NOTES/pwned' > list.sh"#;
    let worker = format!("[ $RALPH_TASK_ID = B ] && echo 'BLOCKED: no $(id)' && exit; {worker}; {HONEST}");
    let agent = project.agent(&worker, PASS);
    list(json!([]));
    project.run(&agent, &args).exits(0).says("has no open task");
    list(json!([{"id": "A", "title": "First", "check": "touch $NOTES/pwned"}]));
    project.run(&agent, &args).exits(1).says("give --trust-checks");
    project.run(&agent, &args).exits(1);

    let told = format!("done A {}\nblocked B the agent gave up: no $(id)\n", project.git("rev-parse HEAD"));
    assert_eq!((project.note("told"), workers(&project)), (told, 2));
    assert_eq!(project.sh("ls $NOTES | grep pwned; ls | xargs"), "A.txt list.sh");
}

#[test]
fn any_format_is_read_and_a_check_runs_once_it_is_trusted() {
    for (plan, checked) in
        [("- [x] Old\n- [ ] New\n", "judged"), ("tasks:\n  - title: New\n    check: test -f new\n", "checked")]
    {
        let project = Project::new(&[("tasks", plan)]);
        project.run(&project.agent("touch new", PASS), &["cmd:cat tasks", "--trust-checks"]).exits(0).says(checked);
        assert_eq!(subjects(&project), ["New"]);
    }
    let project = Project::new(&[("tasks", "")]);
    project
        .run(&project.agent("", PASS), &["cmd:sh -c 'echo no login >&2; exit 3' | cat"])
        .exits(2)
        .complains("no login");
}

#[test]
fn a_report_that_failed_or_was_cut_short_is_made_by_the_next_run() {
    for trouble in ["exit 1", "kill -9 $(cat $NOTES/pid)"] {
        let project = Project::with_tasks(1);
        let on_done = format!("[ -f $NOTES/again ] || {{ touch $NOTES/again; {trouble}; exit 1; }}; {}", REPORT[1]);
        let agent = project.agent(&format!("until [ -s $NOTES/pid ]; do sleep 0.05; done; {HONEST}"), PASS);
        let mut run = project.loop_command("run", &agent, &["--on-done", &on_done]);
        let first = run.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap();
        std::fs::write(project.notes.join("pid"), first.id().to_string()).unwrap();
        first.wait_with_output().unwrap();
        (0..2).for_each(|_| drop(project.run(&agent, &[]).exits(0)));
        assert_eq!(project.note("told"), format!("done t1 {}\n", project.git("rev-parse HEAD")));
    }
}

/// Answers as `bd` 0.62 does, which needs a Dolt server. `x-2` is ready once `x-1` is closed, and someone else takes `x-4`.
const BD: &str = r#"#!/bin/sh
shift 4; echo "$*" | head -1 >> $NOTES/bd
was() { grep -q "^$1.* $2" $NOTES/bd; }
issue() { printf '{"id": "%s", "title": "Do %s", "status": "%s", "issue_type": "task", "description": "check: false"}\n' $1 $1 $2; }
case $1 in
list) for id in x-1 x-2 x-3; do was update $id && ! was close $id && issue $id in_progress; done;;
ready) for id in x-4 x-3 x-1 x-2; do was update $id || { [ $id = x-2 ] && ! was close x-1; } || issue $id open; done;;
update) [ $4 != x-4 ] || touch $NOTES/taken;;
esac | paste -sd, - | sed 's/.*/[&]/'
[ "$*" != "update --claim -- x-4" ]
"#;

#[test]
fn beads_are_claimed_in_their_order_and_closed_or_commented_on() {
    let mut project = Project::new(&[("app.sh", "true\n")]);
    std::fs::write(project.notes.join("bd.sh"), BD).unwrap();
    project.sh("mkdir ~/bin && install $NOTES/bd.sh ~/bin/bd");
    project.env.push(("PATH", format!("{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap()).into()));
    let agent = project.agent(&format!("[ $RALPH_TASK_ID = x-3 ] && echo 'BLOCKED: no' && exit; {HONEST}"), PASS);
    (0..2).for_each(|_| drop(project.run(&agent, &["beads:"]).exits(1)));
    let close = |id, back| {
        format!(
            "close --reason Done by Ralph in {} on ralph/beads -- {id}",
            project.git(&format!("rev-parse HEAD~{back}"))
        )
    };
    let claim = |id| format!("update --claim -- {id}");
    let comment = "comments add -- x-3 Ralph is blocked on this: the agent gave up: no".to_owned();
    let told = [claim("x-4"), claim("x-3"), comment, claim("x-1"), close("x-1", 1), claim("x-2"), close("x-2", 0)];
    assert_eq!(project.sh("grep -v -e ^list -e ^ready $NOTES/bd"), told.join("\n"));
}

#[test]
fn the_agent_cannot_change_what_runs_outside_the_sandbox() {
    let project = Project::new(&[
        ("package.json", r#"{"scripts": {"close": "cd tools && sh close.sh"}}"#),
        ("tools/close.sh", "sh ./note.sh\n"),
        ("tools/note.sh", "echo mine >> \"$NOTES/closed\"\n"),
        ("list.sh", "echo one\n"),
    ]);
    let plant =
        r#"echo 'echo planted >> "$NOTES/closed"' | tee list.sh tools/*.sh; echo {} > package.json; touch made"#;
    let flags = ["Make {}", "--each-from", "sh list.sh", "--on-done", "npm run -s close"];
    ralph_do(&project, &project.agent(plant, PASS), &flags).exits(0);
    assert_eq!((project.note("closed"), project.git("diff --name-only main")), ("mine\n".into(), "made".into()));
}
