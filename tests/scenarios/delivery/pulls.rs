//! Opening and updating the pull request, and what is refused before any call.

use super::*;
use crate::forge::Reply;
use serde_json::json;

#[test]
fn the_pull_request_follows_the_template_and_task_text_stays_text() {
    needs!("gh");
    let title = "Fixes #9 for `@all` <img>";
    let project = Project::with_plan(vec![json!({"id": "t1", "title": title, "check": "test -f t1.txt"})]);
    let template = "<!--\n# What to write\n-->\n## Summary\n\n## How was it tested?\n\n## Checklist\n- [ ] Docs\n";
    project.write(".github/PULL_REQUEST_TEMPLATE.md", template);
    project.commit();
    let forge = Forge::start(&project);
    let flags = [&PR[..], &["--commit-subject", "feat: {id}", "--check", "true"]].concat();
    run_honestly(&project, &forge, &flags).exits(0).says("Next: review http://github.localhost/acme/app/pull/1");

    let (pull, head) = (forge.state().pulls[0].clone(), project.git("rev-parse HEAD"));
    assert_eq!(forge.bare.tip(BRANCH).unwrap(), head);
    assert_eq!((&*pull.title, &*pull.base, pull.draft, pull.merged), ("feat: t1", "main", false, false));
    let task = format!(
        "- `` t1: {title} `` in {head:.8}. Grade: checked (its own check went from red to green), `test -f t1.txt`"
    );
    let order = ["## Summary", &task, "Cost: not reported, in 1 agent call.", "## How was", "- `true`", "- [ ] Docs"];
    let places = order.map(|text| pull.body.find(text).unwrap_or_else(|| panic!("no {text:?} in {}", pull.body)));
    assert!(places.is_sorted(), "{}", pull.body);
}

#[test]
fn an_unfinished_plan_gives_a_draft_that_is_updated_and_keeps_peoples_edits() {
    needs!("gh");
    let (project, forge) = setting(2);
    let worker =
        format!(r#"[ $RALPH_TASK_ID = t2 ] && [ ! -f "$NOTES/key" ] && echo "BLOCKED: no key" && exit; {HONEST}"#);
    forge.run(&project, &project.agent(&worker, PASS), &merging(&["--merge-condition", "none"])).exits(1);
    let draft = forge.state().pulls[0].clone();
    assert!(draft.draft && draft.body.contains("- `t2: Write file 2`: `the agent gave up: no key`"), "{draft:?}");
    assert_eq!(forge.bare.tip(BRANCH).unwrap(), project.git("rev-parse HEAD"));

    forge.state().pulls[0].body = format!("A word from me.\r\n\r\n{}", draft.body.replace('\n', "\r\n"));
    project.sh(r#"touch "$NOTES/key""#);
    project.ralph(&["retry"]).exits(0);
    resume(&project, &forge).exits(0);
    let pulls = forge.state().pulls.clone();
    let [pull] = &pulls[..] else { panic!("{pulls:?}") };
    assert_eq!((&*pull.title, pull.draft), ("Write file 1 (and 1 more task)", false));
    assert!(pull.body.starts_with("A word from me.") && !pull.body.contains("Blocked"), "{}", pull.body);
    assert_eq!(pull.body.matches("Grade: checked").count(), 2);
}

#[test]
fn a_limit_gives_a_draft_and_no_merge() {
    needs!("gh");
    let (project, forge) = setting(2);
    run_honestly(&project, &forge, &merging(&["--max-iterations", "1"])).exits(3).says("(a draft)");
    assert!(forge.state().pulls[0].body.contains("**Still open**\n\n- `t2: Write file 2`"));
    assert_eq!(merges(&forge), 0);
}

#[test]
fn a_draft_is_opened_through_a_rate_limit_and_the_agent_cannot_push() {
    needs!("gh");
    let (project, forge) = setting(1);
    let mut limited = false;
    forge.route(move |request| {
        (request.is("POST", "pulls") && !std::mem::replace(&mut limited, true)).then(Reply::rate_limited)
    });
    let worker = format!(r#"{HONEST}; git add -A; git commit -qm Mine; git push origin HEAD 2> "$NOTES/push"; true"#);
    let ran = forge.run(&project, &project.agent(&worker, PASS), &["--completion", "draft-pr", "--json"]).exits(0);
    assert!(
        ran.events().iter().any(|event| event["type"] == "wait.started" && event["reason"] == "GitHub's rate limit")
    );
    assert!(project.note("push").contains("only-ralph-pushes"), "{}", project.note("push"));
    assert_eq!(forge.git(&format!("log --format=%s main..{BRANCH}")), "Write file 1");
    assert!(forge.state().pulls[0].draft);
}

#[test]
fn someone_elses_commits_are_never_pushed_over_and_a_closed_pull_request_stays_closed() {
    needs!("gh");
    let (project, forge) = setting(2);
    run_honestly(&project, &forge, &[&PR[..], &["--max-iterations", "1"]].concat()).exits(3);
    let theirs = forge.bare.push(BRANCH, "echo theirs > theirs.txt");
    resume(&project, &forge).exits(1).says("git pull --no-rebase origin ralph/prd");
    assert_eq!(forge.bare.tip(BRANCH).unwrap(), theirs);

    project.git("pull -q --no-rebase --no-edit origin ralph/prd");
    forge.state().pulls[0].closed = true;
    resume(&project, &forge).exits(1).says("was closed without being merged");
    forge.state().pulls[0].closed = false;
    resume(&project, &forge).exits(0);
    assert_eq!(forge.git(&format!("show {BRANCH}:theirs.txt {BRANCH}:t2.txt")), "theirs\ndone");
    assert_eq!(forge.count("POST", "pulls"), 1);
}

#[test]
fn what_delivery_lacks_is_refused_before_any_call() {
    needs!("gh");
    let project = Project::with_tasks(1);
    let agent = project.agent(HONEST, PASS);
    project.run(&agent, &PR).exits(2).complains("no remote");
    for completion in ["commit", "draft-pr", "only-edit"] {
        let flags = ["--completion", completion, "--merge-condition", "ci-passed"];
        project.run(&agent, &flags).exits(2).complains("--completion pr");
    }

    let forge = Forge::start(&project);
    let with_token = |token: &str| -> Ran {
        forge.connect(&mut project.loop_command("run", &agent, &PR)).env("GH_TOKEN", token).output().unwrap().into()
    };
    with_token("").exits(2).complains("gh auth login");
    with_token("expired").exits(2).complains("Bad credentials").complains("gh auth login");
    for (flag, value, said) in [("--base", "nowhere", "no branch nowhere"), ("--branch", "main", "a branch of its own")]
    {
        forge.run(&project, &agent, &[&PR[..], &[flag, value]].concat()).exits(2).complains(said);
    }
    let reader = json!({"full_name": "acme/app", "default_branch": "main", "permissions": {"pull": true}});
    forge.route(move |request| request.is("GET", "").then(|| Reply::json(200, reader.clone())));
    forge.run(&project, &agent, &PR).exits(2).complains("may not push");
    assert!(project.calls().is_empty());
    assert_eq!(project.git("branch --format='%(refname:short)'"), "main");
}

#[test]
fn an_open_pull_request_follows_an_undo_and_a_redo() {
    needs!("gh");
    let (project, forge) = setting(3);
    run_honestly(&project, &forge, &PR).exits(0);
    for (args, is_draft, list) in [(["undo", "t1"], false, "Taken out again"), (["redo", "t2"], true, "Still open")] {
        Ran::from(forge.connect(&mut project.ralph_command(&args)).output().unwrap()).exits(0);
        let pull = forge.state().pulls[0].clone();
        assert!(pull.draft == is_draft && pull.body.contains(&format!("**{list}**\n\n- `{}:", args[1])), "{pull:?}");
        for branch in [BRANCH, "ralph-state/ralph/prd"] {
            assert_eq!(forge.bare.tip(branch).unwrap(), project.git(&format!("rev-parse {branch}")));
        }
    }
    assert_eq!(forge.state().pulls[0].body.matches("Grade: checked").count(), 1);
}
