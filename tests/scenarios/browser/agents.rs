//! The worker and the judge at the browser.

use super::{ADD_MILK, FIX, Shop, of_type};
use crate::{
    model::{AGENT, Model},
    sandbox::{ANY, has_backend},
    support::{CHROMIUM, PASS, REFUSE, Ran},
};
use serde_json::json;

#[test]
fn programs_use_it_from_their_sandbox_while_the_app_is_confined_like_a_check() {
    needs!(CHROMIUM);
    let shop = Shop::with_task(json!({"steps": ["Add milk", "See it on the list"]}));
    let project = &shop.project;
    let worker = format!(
        r#""$RALPH_PROGRAM" browser 'open /; errors' > $NOTES/before
        {FIX}
        "$RALPH_PROGRAM" browser 'restart; type Eggs into Item; click Add'
        "$RALPH_PROGRAM" browser 'see Eggs; no-errors; read' > $NOTES/after"#
    );
    // It would see two items in an app that was left from the worker's call.
    let judge = format!(r#"if "$RALPH_PROGRAM" browser '{ADD_MILK}' > $NOTES/judged; then {PASS}; else {REFUSE}; fi"#);
    let serve = r#"echo "key=$OPENAI_API_KEY" >> $NOTES/app; touch $HOME/escaped; python3 server.py"#;
    let mut flags = vec!["--json", "--max-attempts", "1", "--serve", serve];
    if has_backend(project, |backend| backend.confines_network()) {
        flags.extend(["--allow-domain", "example.test"]);
    }
    let mut command = project.loop_command("run", &project.agent(&worker, &judge), &flags);
    let events = Ran::from(command.env("OPENAI_API_KEY", "dummy-key-0123456789").output().unwrap()).exits(0).events();

    assert!(project.note("before").contains("Uncaught TypeError"));
    let after = project.note("after");
    assert!(after.contains("1 item\nEggs") && after.contains(r#"button "Add" #add"#), "{after}");
    assert!(project.note("judge-add-1").contains("browser 'open /; read; errors'"));
    let by: Vec<_> = of_type(&events, "browser.screenshots").iter().map(|event| &event["by"]).collect();
    assert_eq!(by, ["worker", "judge"]);
    if has_backend(project, ANY) {
        assert!(project.note("app").starts_with("key=\n") && !project.note("app").contains("dummy"));
        assert!(!project.home.join("escaped").exists());
    }
    let denied = of_type(&events, "sandbox.denied");
    assert!(denied.is_empty(), "Chromium called out of its own accord: {denied:?}");
}

#[test]
fn a_model_has_it_as_a_tool() {
    needs!(CHROMIUM);
    let shop = Shop::with_task(json!({"steps": ["Add milk"]}));
    let project = &shop.project;
    let model = Model::start(|request| {
        let last = request["messages"].as_array().unwrap().last().unwrap();
        if last["role"] == "tool" {
            let seen = last["content"].as_str().unwrap();
            let verdict = json!({"done": seen.contains("1 item\nMilk"), "reason": seen});
            return json!({"content": verdict.to_string()});
        }
        let arguments = json!({"steps": r#"type Milk into Item; click Add; read"#}).to_string();
        let function = json!({"name": "mcp__ralph_browser__steps", "arguments": arguments});
        json!({"tool_calls": [{"index": 0, "id": "1", "type": "function", "function": function}]})
    });
    let agent = project.agent(&format!("echo >> index.html; [ $RALPH_ATTEMPT = 1 ] || {{ {FIX}; }}"), PASS);
    let flags = ["--judge", AGENT];
    model.serve(project.loop_command("run", &agent, &flags)).exits(0).says("the judge's screenshot: ");
    assert!(project.note("worker-add-2").contains("0 items"));
}

#[test]
fn steps_act_as_a_user_would_and_fail_where_one_would() {
    needs!(CHROMIUM);
    let shop = Shop::with_task(json!({}));
    let project = &shop.project;
    project.write("index.html", include_str!("form.html"));
    project.commit();
    let cases = [
        (
            r#"type "Zoë \"; x" into Name; select Large in Size; click Gift; press Enter; see "Zoë \"; x Large true""#,
            0,
            "ok: see",
        ),
        (
            r##"click Delete; see-no "11 items"; see Deleted; type "" into "#name"; read"##,
            0,
            "text input \"Name\" #name,",
        ),
        (r#"open /; see "1 item""#, 1, "does not show"),
        ("click Beneath", 1, "is covered by"),
        ("click Delete; no-errors", 1, "could not log"),
        ("open /gone 404; open /gone", 1, "ok: open /gone 404\nfailed: open /gone"),
        ("open about:blank", 1, "only http and https"),
        ("dance", 2, "is not a browser step"),
    ];
    let tries = cases.iter().enumerate().map(|(n, (steps, ..))| {
        format!("\"$RALPH_PROGRAM\" browser '{steps}' > $NOTES/{n} 2>&1; echo \"exit $?\" >> $NOTES/{n}\n")
    });
    project.run(&project.agent(&tries.collect::<String>(), PASS), &[]).exits(0);
    for (n, (steps, code, said)) in cases.iter().enumerate() {
        let note = project.note(&n.to_string());
        assert!(note.contains(said) && note.ends_with(&format!("exit {code}\n")), "{steps}\n{note}");
    }
}
