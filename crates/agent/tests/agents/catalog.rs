use crate::project::Project;
use ralph_agent::{Access, AgentReply, AgentStep, Call, Named, whole_files::TextModel};
use std::sync::Arc;

fn refusal(project: &Project, spelling: &str) -> String {
    let error = project.catalog.agent(spelling).err().unwrap();
    format!("{}; {}", error.cause, error.hint)
}

#[test]
fn what_cannot_work_is_refused_with_the_next_step() {
    let mut project = Project::new();
    project.write("plain.sh", "");
    project.catalog.env.set("PATH", "/nowhere");
    project.catalog.env.set("XAI_BASE_URL", "localhost:80");
    project.catalog.named.insert("odd".into(), Named { r#use: "clod".into(), ..Named::default() });
    project
        .catalog
        .named
        .insert("api".into(), Named { r#use: "ollama:x".into(), args: vec!["-v".into()], ..Named::default() });
    for (spelling, words) in [
        ("clod", "unknown agent `clod`; give --agent one of: `api`, `odd`, a coding CLI (claude, codex"),
        ("odd", "`clod` in [agents.odd]"),
        ("api", "remove `program` and `args`"),
        ("codex", "npm install -g @openai/codex"),
        ("anthropic", "write `anthropic:MODEL`"),
        ("anthropic:x", "ANTHROPIC_API_KEY is not set"),
        ("xai:x", "XAI_BASE_URL is not a URL"),
        ("cmd: ", "names no command"),
        ("cmd:no-such-program --flag", "`no-such-program`, which was not found"),
        ("cmd:./plain.sh", "chmod +x"),
        ("local", "no embedded model"),
    ] {
        let refusal = refusal(&project, spelling);
        assert!(refusal.contains(words), "{spelling}: {refusal}");
    }
}

#[test]
fn a_command_that_only_a_shell_can_read_is_accepted() {
    let project = Project::new();
    for command in [
        "A=1 env",
        "$HOME/agent",
        "~/agent",
        "(cd x; y)",
        "if x; then y; fi",
        "cd x && y",
        "f () { x; }; f",
        ": ; x",
        "cat>x",
    ] {
        assert!(project.catalog.agent(&format!("cmd:{command}")).is_ok(), "{command}");
    }
}

#[test]
fn a_cli_is_ready_before_a_key_and_every_usual_model_has_a_price() {
    let mut project = Project::new();
    project.program("pi", "");
    project.catalog.env.set("PATH", "/nowhere");
    let choices = project.catalog.first_ready().unwrap_err().hint;
    assert!(choices.contains("`cmd:COMMAND`") && !choices.contains("`local`"), "this build has no embedded model");
    for key in ["OPENROUTER_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"] {
        project.catalog.env.set(key, "dummy");
        let agent = project.catalog.agent(&project.catalog.first_ready().unwrap()).unwrap();
        assert_eq!((agent.about().credential.as_str(), agent.about().priced), (key, true));
    }
    project.catalog.env.set("PATH", project.dir.join("bin"));
    assert_eq!(project.catalog.first_ready().unwrap(), "pi");
}

#[test]
fn local_is_loaded_by_name_and_costs_nothing() {
    struct Says(String);
    impl TextModel for Says {
        fn room(&self) -> usize {
            1000
        }
        fn complete(&self, _: &Call, _: &mut dyn FnMut(AgentStep)) -> AgentReply {
            AgentReply { text: self.0.clone(), ..AgentReply::default() }
        }
    }
    let mut project = Project::new();
    project.catalog.local = Some(Arc::new(|name| Ok(Arc::new(Says(name.unwrap().into())))));
    assert!(project.catalog.agent("nonesuch").is_err_and(|error| error.hint.contains("`local`")));
    let outcome = project.call_with("local:some/model", |call| call.access = Access::None);
    assert_eq!((outcome.reply.text.as_str(), outcome.micro_usd()), ("some/model", Some(0)));
}
