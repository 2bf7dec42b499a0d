//! `beads:`: the ready issues of the project's beads database, through its `bd` command.

use super::{
    Connected, Listing, Repeats, TaskSource,
    tracker::{self, News, Program},
};
use crate::{
    Error,
    calls::Host,
    git::Repo,
    journal::Recorder,
    model::{Ending, Outcome, Settings},
    text,
};
use ralph_plan::Task;
use serde::Deserialize;
use std::{path::Path, sync::Arc};

const BEADS: &str = "beads";

struct Beads {
    program: Program,
    /// Whom the loop's claims are for, so that it finds them again after a crash.
    actor: String,
    claimed: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Issue {
    id: String,
    title: String,
    status: String,
    issue_type: String,
    assignee: String,
    description: String,
    design: String,
    notes: String,
    acceptance_criteria: String,
}

pub(super) fn connect(name: &str, checkout: Option<&Repo>, settings: &mut Settings, host: &Host) -> Connected {
    if !name.is_empty() {
        let hint = "Write `beads:` alone. To use another database, set BEADS_DIR.";
        return Err(Error::new(format!("beads: takes no name, and was given {name}"), hint).into());
    }
    // The database's files come and go during an attempt, and are no work of the agent's to be hidden from the checks.
    settings.unprotect.push("/.beads".to_owned());
    let program = Program::new(checkout.map_or(Path::new("."), |repo| &repo.root), host);
    Ok(Box::new(Beads { program, actor: "ralph".to_owned(), claimed: Vec::new() }))
}

impl Beads {
    /// With `--sandbox`, `bd` leaves the project's files and its git history alone.
    fn bd(&self, args: &[&str]) -> Result<String, Ending> {
        let words = ["bd", "--sandbox", "--json", "--actor", &self.actor].into_iter().chain(args.iter().copied());
        let command = words.map(|word| text::quoted(word.as_ref())).collect::<Vec<_>>().join(" ");
        self.program.run(&format!("`bd {}`", args[0]), &command, &[])
    }

    fn issues(&self, args: &[&str]) -> Result<Vec<Issue>, Ending> {
        let unreadable =
            |error| Error::new(format!("`bd {}` printed no list of issues: {error}", args[0]), "Upgrade beads.");
        Ok(serde_json::from_str::<Option<_>>(&self.bd(args)?).map_err(unreadable)?.unwrap_or_default())
    }
}

impl TaskSource for Beads {
    fn list(&mut self) -> Result<Listing, Ending> {
        let mut issues =
            self.issues(&["list", "--status", "in_progress", "--assignee", &self.actor, "--limit", "0"])?;
        self.claimed = issues.iter().map(|issue| issue.id.clone()).collect();
        let ready = self.issues(&["ready", "--limit", "0"])?.into_iter();
        issues.extend(ready.filter(|issue| issue.status == "open"));
        let is_not_ours =
            |it: &mut Issue| it.issue_type == "epic" || !it.assignee.is_empty() && it.assignee != self.actor;
        let others = text::some_of(issues.extract_if(.., is_not_ours).map(|issue| issue.id));
        let left_out =
            (!others.is_empty()).then(|| format!("Left out {others}: an epic, or assigned to someone else."));
        Ok(Listing {
            tasks: issues.into_iter().map(task).collect(),
            left_out: Vec::from_iter(left_out),
            repeats: Repeats::Never,
        })
    }

    fn is_closed(&mut self, id: &str) -> Result<bool, Ending> {
        Ok(self.issues(&["show", "--", id])?.iter().all(|issue| issue.status == "closed"))
    }

    fn record_in(&mut self, recorder: &Arc<Recorder>) {
        self.actor = format!("ralph-{}", text::slug(&recorder.of.name));
    }

    fn claim(&mut self, id: &str) -> Result<bool, Ending> {
        if self.claimed.iter().any(|other| other == id) {
            return Ok(true);
        }
        match self.bd(&["update", "--claim", "--", id]) {
            Ok(_) => self.claimed.push(id.to_owned()),
            Err(ending) if ending.outcome == Outcome::CannotRun && self.list()?.tasks.iter().all(|it| it.id != id) => {
                return Ok(false);
            }
            Err(ending) => return Err(ending),
        }
        Ok(true)
    }

    /// What depends on an issue is ready only once that is closed.
    fn closes_at_once(&self) -> bool {
        true
    }

    /// A blocked issue stays claimed, so that no other agent takes it before a person has looked.
    fn report_held(&mut self, recorder: &Recorder) -> Result<(), Ending> {
        tracker::report(recorder, BEADS, |News { task, outcome, .. }| {
            let Err(reason) = outcome else { return Ok(false) };
            let name = text::quoted(recorder.of.name.as_ref());
            let comment = format!("Ralph is blocked on this: {reason}\n\nSee `ralph show {name} --task {task}`.");
            self.bd(&["comments", "add", "--", task, &comment]).map(|_| true)
        })
    }

    fn report_landed(&mut self, recorder: &Recorder) -> Result<(), Ending> {
        let branch = recorder.state(|state| state.start.branch.clone()).unwrap_or_default();
        tracker::report(recorder, BEADS, |News { task, outcome, .. }| {
            let reason = match outcome {
                Ok(commit) if commit.is_empty() => "Done by Ralph, in the files and with no commit".to_owned(),
                Ok(commit) => format!("Done by Ralph in {commit} on {branch}"),
                Err(_) => return Ok(false),
            };
            self.bd(&["close", "--reason", &reason, "--", task]).map(|_| true)
        })
    }
}

fn task(issue: Issue) -> Task {
    let parts = [("", &issue.description), ("Design:\n", &issue.design), ("Notes:\n", &issue.notes)];
    let parts = parts.iter().filter(|(_, text)| !text.trim().is_empty()).map(|(label, text)| format!("{label}{text}"));
    let criteria =
        issue.acceptance_criteria.lines().map(|line| text::one_line(line.trim_start_matches(['-', '*', ' ']), 1000));
    let (description, criteria) =
        (parts.collect::<Vec<_>>().join("\n\n"), criteria.filter(|it| !it.is_empty()).collect());
    tracker::untrusted(Task { id: issue.id, title: issue.title, description, criteria, ..Task::default() }, false)
}
