//! A scratch project with a home and a PATH of its own.

use ralph_agent::{Access, AgentReply, AgentStep, Call, Catalog, FailureKind, Role, Rules};
use ralph_exec::{Backend, Env, Job, Place, Policy, Sandbox};
use std::{fs, path::PathBuf, time::Duration};
use tempfile::TempDir;

pub struct Project {
    _root: TempDir,
    pub dir: PathBuf,
    pub home: PathBuf,
    pub catalog: Catalog,
    pub sandbox: Option<Sandbox>,
}

pub struct Outcome {
    pub reply: AgentReply,
    pub steps: Vec<AgentStep>,
}

impl Project {
    pub fn new() -> Self {
        let root = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let [dir, home] = ["my project", "home"].map(|name| root.path().canonicalize().unwrap().join(name));
        fs::create_dir_all(dir.join("bin")).unwrap();
        fs::create_dir(&home).unwrap();
        let mut env = Env::default();
        env.set("PATH", format!("{}/bin:/usr/bin:/bin", dir.display()));
        env.set("HOME", &home);
        env.set("TZ", "UTC");
        let catalog =
            Catalog { env, dir: dir.clone(), named: Default::default(), rules: Rules::default(), local: None };
        Self { _root: root, dir, home, catalog, sandbox: None }
    }

    pub fn write(&self, path: &str, content: &str) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    /// Puts a shell script on PATH. A child writes it, since a file open in a forking process cannot be run.
    pub fn program(&self, name: &str, script: &str) {
        let mut job = Job::shell(&format!("cat > bin/{name} && chmod +x bin/{name}"), &self.place());
        job.stdin = format!("#!/bin/sh\n{script}\n").into_bytes();
        assert!(job.output().unwrap().ended.success());
    }

    pub fn settings(&mut self, settings: serde_json::Value) {
        self.write(".claude/settings.json", &settings.to_string());
        self.catalog.rules =
            Rules::read(&[self.dir.join(".claude/settings.json")], &self.dir, &self.catalog.env).unwrap();
    }

    /// Turns the sandbox on, and says whether this machine has one. Without one, the test is reported as skipped.
    pub fn confine(&mut self) -> bool {
        let mut policy = Policy::default();
        self.catalog.rules.narrow(&mut policy);
        self.sandbox = Backend::detect(&self.catalog.env)
            .inspect_err(|why| crate::skip::skip(why))
            .ok()
            .map(|backend| Sandbox::new(backend, policy).unwrap());
        self.sandbox.is_some()
    }

    pub fn place(&self) -> Place {
        Place { sandbox: self.sandbox.clone(), ..Place::new(&self.dir, self.catalog.env.clone()) }
    }

    pub fn call(&self, agent: &str) -> Outcome {
        self.call_with(agent, |_| {})
    }

    pub fn call_with(&self, agent: &str, adjust: impl FnOnce(&mut Call)) -> Outcome {
        let mut call = Call::new(Role::Worker, Access::Write, "Do the task.", &self.place());
        call.timeout = Some(Duration::from_secs(120));
        adjust(&mut call);
        let mut steps = Vec::new();
        let reply = self.catalog.agent(agent).unwrap().call(&call, &mut |step| steps.push(step));
        Outcome { reply, steps }
    }
}

impl Outcome {
    pub fn kind(&self) -> Option<FailureKind> {
        self.reply.failure.as_ref().map(|failure| failure.kind)
    }

    pub fn message(&self) -> &str {
        &self.reply.failure.as_ref().unwrap().message
    }

    pub fn streamed(&self) -> String {
        self.steps
            .iter()
            .filter_map(|step| if let AgentStep::Text(text) = step { Some(text.as_str()) } else { None })
            .collect()
    }

    pub fn tools(&self) -> Vec<&str> {
        self.steps
            .iter()
            .filter_map(|step| if let AgentStep::Tool { input, .. } = step { Some(input.as_str()) } else { None })
            .collect()
    }

    pub fn denials(&self) -> Vec<&str> {
        self.steps
            .iter()
            .filter_map(|step| if let AgentStep::Denied { input, .. } = step { Some(input.as_str()) } else { None })
            .collect()
    }

    pub fn tokens(&self) -> (u64, u64) {
        (self.reply.usage.input_tokens, self.reply.usage.output_tokens)
    }

    /// In millionths of a dollar, to compare exactly.
    pub fn micro_usd(&self) -> Option<u64> {
        self.reply.usage.cost_usd.map(|cost| (cost * 1e6).round() as u64)
    }
}

pub fn transient(retry_after_secs: Option<u64>) -> Option<FailureKind> {
    Some(FailureKind::Transient { retry_after_secs })
}

pub fn limit_until(epoch: i64) -> Option<FailureKind> {
    Some(FailureKind::UsageLimit { resets_at: jiff::Timestamp::from_second(epoch).ok() })
}
