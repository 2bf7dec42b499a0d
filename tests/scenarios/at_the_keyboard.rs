//! The user works in the checkout while a loop runs. `scripts/user_stress.py` has them do so at many more instants.

mod files;
mod git_itself;
mod refs;

use crate::support::{HONEST, PASS, Project, Ran, wait_until};
use std::process::Stdio;

/// Waits for the user, the first time that it is reached.
const WAIT: &str = "[ -e $NOTES/go ] || { touch $NOTES/waits; until [ -e $NOTES/go ]; do sleep 0.05; done; }";

#[derive(Clone, Copy, Debug)]
enum During {
    Attempt,
    Check,
}

/// A project with two tasks, and the ways to run it.
struct Night {
    project: Project,
    agent: String,
    flags: Vec<String>,
}

impl Night {
    fn new(during: During, flags: &[&str]) -> Self {
        let project = Project::with_tasks(2);
        let (in_attempt, in_check) = match during {
            During::Attempt => (WAIT, ":"),
            During::Check => (":", WAIT),
        };
        let agent = project.agent(&format!("{HONEST}; {in_attempt}"), PASS);
        let check = format!("if [ -f t1.txt ]; then {in_check}; fi; test -f app.sh");
        let flags = flags.iter().map(ToString::to_string).chain(["--check".into(), check]).collect();
        Self { project, agent, flags }
    }

    /// Runs the loop, while the user does what `script` says.
    fn with_user(&self, script: &str) -> Ran {
        let mut run = self.project.loop_command("run", &self.agent, &[]);
        let run = run.args(&self.flags).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until("the loop waits", || self.project.notes.join("waits").exists());
        self.project.sh(&format!("trap 'touch $NOTES/go' EXIT; set -e; {script}"));
        run.wait_with_output().unwrap().into()
    }

    #[track_caller]
    fn goes_on(&self) {
        self.project.run(&self.agent, &[]).exits(0);
        assert_eq!(self.project.ticked(), ["t1", "t2"]);
    }

    /// Runs the commands that the run's last lines give.
    #[track_caller]
    fn bring_back(&self, ran: &Ran) {
        let (_, last_lines) = ran.stdout.rsplit_once("\n\n").unwrap();
        let commands: Vec<_> = last_lines.lines().filter_map(|line| line.split_once("to bring it back: ")).collect();
        assert!(!commands.is_empty(), "{}", ran.stdout);
        commands.iter().for_each(|(_, command)| drop(self.project.sh(command)));
    }

    /// Whether any object of the repository holds `text`, even one that no ref leads to.
    fn git_holds(&self, text: &str) -> bool {
        self.project.sh(&format!("git cat-file --batch-all-objects --batch | grep -ac {text}; true")) != "0"
    }
}
