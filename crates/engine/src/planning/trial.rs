//! Trying each proposed check on today's files. Only one that fails now can prove its task later.

use super::{
    copy::ScratchCopy,
    drafting::{MOST_TASKS, name},
};
use crate::{calls::Session, model::Ending, text};
use ralph_exec::{Ended, Job};
use ralph_plan::Task;
use std::collections::HashMap;

/// What the shell exits with when it finds no such program.
const NOT_FOUND: Ended = Ended::Exited(127);

/// The results so far, since a corrected plan repeats most checks.
#[derive(Default)]
pub(super) struct Trials(HashMap<String, Trial>);

#[derive(Clone, PartialEq)]
enum Trial {
    Red,
    Green,
    /// It could never pass.
    Broken(String),
}

impl Trials {
    pub fn faults(&mut self, tasks: &[Task], session: &Session, copy: &ScratchCopy) -> Result<Vec<String>, Ending> {
        let mut faults = Vec::new();
        for (index, task) in
            tasks.iter().enumerate().filter(|(_, task)| tasks.len() <= MOST_TASKS && !task.checks.is_empty())
        {
            let mut any_red = false;
            for check in &task.checks {
                let trial = match self.0.get(check) {
                    Some(trial) => trial.clone(),
                    None => try_check(check, session, copy)?,
                };
                any_red |= trial != Trial::Green;
                if let Trial::Broken(why) = &trial {
                    faults.push(format!("the check of {} {why}", name(index, task)));
                }
                self.0.insert(check.clone(), trial);
            }
            if !any_red {
                let (task, checks) = (name(index, task), text::one_line(&task.checks.join("; "), 200));
                faults.push(format!("the check of {task} passes already, so it proves nothing: `{checks}`"));
            }
        }
        Ok(faults)
    }
}

fn try_check(check: &str, session: &Session, copy: &ScratchCopy) -> Result<Trial, Ending> {
    if check.contains('\0') {
        return Ok(Trial::Broken("holds a NUL character".to_owned()));
    }
    let syntax = Job::new("/bin/sh", ["-n", "-c", check], &session.place).output()?;
    if !syntax.ended.success() {
        let said = text::one_line(&String::from_utf8_lossy(&syntax.stderr), 300);
        return Ok(Trial::Broken(format!("is not a command that /bin/sh can read: {said}")));
    }
    let shown = text::one_line(check, 120);
    session.recorder.notice(format!("trying `{shown}`"))?;
    let run = session.run_check(session.check_job(check))?;
    copy.reset()?;
    // A task may well install the program, so this is for the user to weigh.
    let program = check.split_whitespace().next().filter(|word| word.chars().all(|c| c.is_alphanumeric() || c == '-'));
    let is_missing = |program: &&str| {
        run.output.contains(&format!("{program}: ")) && session.place.env.which(program, copy.root()).is_none()
    };
    if let Some(program) = program.filter(|_| run.ended == NOT_FOUND).filter(is_missing) {
        session.recorder.warn(format!("`{shown}` fails because {program} is not installed."))?;
    }
    Ok(match run.ended {
        Ended::TimedOut => Trial::Broken(format!("{}: a check must end by itself", run.summary())),
        ended if ended.success() => Trial::Green,
        _ => Trial::Red,
    })
}
