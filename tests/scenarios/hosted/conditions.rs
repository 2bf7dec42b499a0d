use super::*;
use crate::{forge::Forge, support::PASS};

fn set(project: &Project, arguments: Value) -> Value {
    host(project, "set-ralph-loop", arguments)
}

fn finish(project: &Project) -> Value {
    host(project, "finish", json!({}))
}

#[test]
fn conditions_can_be_added_to_and_not_weakened() {
    let project = project_with("check = [\"test -f app.sh\"]\n");
    expect(
        set(&project, json!({"staticChecks": ["test -f a"], "completion": "commit", "task": "Write a"})),
        "work",
        "test -f app.sh",
    );
    expect(set(&project, json!({"staticChecks": ["true"]})), "refused", "the check `test -f a`");
    expect(
        set(&project, json!({"staticChecks": ["test -f a"], "completion": "edit-only"})),
        "refused",
        "completion commit",
    );
    expect(set(&project, json!({"staticChecks": ["test -f a", "test -f b"]})), "work", "test -f b");
    expect(host_as(&project, "second", "finish", json!({})), "none", "");

    project.write("a", "");
    expect(finish(&project), "work", "`test -f b` exited");
    project.write("b", "");
    expect(finish(&project), "end", "The conditions hold");
    assert_eq!(project.git("log -1 --format=%s%d"), "Write a (HEAD -> main)");
    assert_eq!(project.git("ls-files a b"), "a\nb");
}

#[test]
fn a_passed_review_is_reused_and_the_host_cannot_redefine_its_judge() {
    let project = Project::new(&[("app.sh", "echo app\n")]);
    let verdicts = format!(
        r#"if [ $RALPH_ROLE = reviewer ] || [ -f "$NOTES/met" ]; then {PASS}; else {}; fi"#,
        crate::support::REFUSE
    );
    let settings = |agent: &str| format!("{ALLOW_NOTES}agent = \"mine\"\n[agents.mine]\nuse = {}\n", json!(agent));
    project.write("ralph.toml", &settings(&project.agent("", &verdicts)));
    project.commit();
    let asked = json!({"staticChecks": [], "review": true, "acceptanceCriteria": "It greets"});
    set(&project, asked);
    expect(set(&project, json!({"acceptanceCriteria": "It greets"})), "refused", "the review");
    expect(set(&project, json!({"review": true})), "refused", "It greets");

    project.write("app.sh", "echo hello\n");
    project.write("ralph.toml", &settings(&project.agent("", PASS)));
    expect(done(&project), "work", "the work is missing");
    project.sh("touch \"$NOTES/met\"");
    expect(done(&project), "end", "The conditions hold");
    assert_eq!(project.calls().iter().filter(|call| call.starts_with("reviewer")).count(), 1, "{:?}", project.calls());
}

#[test]
fn only_the_user_drops_conditions() {
    let project = project();
    let name = set(&project, json!({"staticChecks": ["false"]}))["loop"]["name"].as_str().unwrap().to_owned();
    let plan = format!(".unipi/ralph/{name}.md");
    let ways: [&[&str]; 7] = [
        &["bypass"],
        &["stop"],
        &["cancel"],
        &["archive"],
        &["nuke", "-y"],
        &["resume", "--check", "true"],
        &["run", &plan],
    ];
    for way in ways {
        Ran::from(project.ralph_command(way).env("CLAUDECODE", "1").output().unwrap())
            .exits(2)
            .complains("only the user");
    }
    for line in ["stop NAME", "cancel NAME", "archive NAME", "nuke -y", "resume NAME --max-iterations 1"] {
        let mut command = project.ralph_command(&["host", "command"]);
        let reply = reply_of(command.env("CLAUDECODE", "1"), &json!({"line": line.replace("NAME", &name)}));
        assert!(reply["text"].as_str().unwrap().contains("only the user"), "{line}: {reply}");
    }
    project.ralph(&["resume", "--dry-run"]).exits(2).complains("no --dry-run");
    project.sh("rm -r .unipi");
    expect(finish(&project), "work", "`false` exited");
    project.ralph(&["bypass", "--reason", "the service is down"]).exits(0).says("not proven");
    expect(finish(&project), "none", "");
    project.ralph(&["status"]).says("bypassed: the service is down");
    assert_eq!(project.status()["tasks_done"], 0);
}

#[test]
fn a_promise_runs_the_checklists_gates_and_then_the_conditions() {
    let project = project();
    start(&project, "- [ ] Write a\n  - check: `test -f a`\n");
    set(&project, json!({"staticChecks": ["test -f b"]}));
    project.write("a", "");
    let reply = expect(host(&project, "finish", json!({"promise": true})), "work", "`test -f b` exited");
    assert_eq!(reply["ended"]["name"], "work");
}

#[test]
fn deliveries_that_make_no_sense_are_refused() {
    let project = project();
    for (arguments, hint) in [
        (json!({"completion": "edit-only", "autofix": "ci"}), "need a pull request"),
        (
            json!({"completion": "draft-pr", "autofix": "none", "mergeCondition": "fix-completed"}),
            "a draft is not merged",
        ),
        (json!({"completion": "pr", "mergeCondition": {"enabled": true}}), "\"approved\""),
        (json!({"completion": "push"}), "draft-pr"),
        (json!({"staticChecks": "npm test"}), "a list of shell commands"),
        (json!({"staticChecks": [" "]}), "none of them empty"),
    ] {
        expect(set(&project, arguments), "refused", hint);
    }
    assert_eq!(project.status(), Value::Null);
}

#[test]
fn each_versions_arguments_merge_no_more_readily_than_they_ask() {
    needs!("gh");
    for (mut arguments, draft, merged) in [
        (json!({"completion": "pr", "mergeCondition": "ci-passed"}), false, true),
        (json!({"completion": "pr", "autofix": "comment", "mergeCondition": "approved"}), false, false),
        (json!({"completion": "draft-pr", "autofix": "comment", "mergeCondition": {"enabled": false}}), true, false),
        (
            json!({
                "completion": "draft-pr", "autofix": "comment", "mergeCondition": {"enabled": true, "approved": false},
            }),
            false,
            true,
        ),
    ] {
        let project = project_with("ci-poll = \"50ms\"\n");
        let forge = Forge::start(&project);
        let call =
            |verb, arguments: &Value| reply_of(forge.connect(&mut project.ralph_command(&["host", verb])), arguments);
        project.write("mine.txt", "the user's\n");
        arguments["staticChecks"] = json!(["test -f a"]);
        expect(call("set-ralph-loop", &arguments), "work", "mine.txt");
        project.write("a", "");
        expect(call("finish", &json!({})), "end", "/pull/1");
        let pull = forge.state().pulls[0].clone();
        assert_eq!((pull.draft, pull.merged), (draft, merged), "{arguments}");
        let files = forge.git(&format!("ls-tree --name-only {}", if merged { "main" } else { &pull.head }));
        assert!(files.lines().any(|file| file == "a") && !files.contains("mine.txt"), "{files}");
    }
}
