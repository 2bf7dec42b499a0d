//! For `ralph doctor --try`: one small call through an agent, in the sandbox that a run would give it.

use crate::{
    Result,
    calls::{Host, sandbox::Confinement},
    model::Settings,
    prompts,
    source::Project,
    text,
};
use ralph_agent::{Access, AgentStep, Call, Failure, Role, Rules, Usage};
use ralph_exec::{Denial, Place, Policy};
use serde_json::json;
use std::{
    path::{Component, Path, PathBuf},
    time::Duration,
};

const FILE: &str = "hello.txt";
const SCRIPT: &str = "try.sh";
/// What the script leaves: the errors of the things that every build does.
const ERRORS: &str = "errors.txt";
const TIMEOUT: Duration = Duration::from_mins(4);
/// A coding CLI sends some 25,000 tokens of its own with each of the three or four requests.
const MOST_TOKENS: u64 = 300_000;

/// What came of the call.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Trial {
    /// What paid for it.
    pub credential: String,
    pub sandbox: String,
    pub warnings: Vec<String>,
    pub usage: Usage,
    pub failure: Option<Failure>,
    pub wrote: bool,
    pub ran: bool,
    /// Whether the reply had what the command printed.
    pub answered: bool,
    pub reply: String,
    pub denials: Vec<Denial>,
    /// The tool calls that a rule or the agent's own permissions refused.
    pub refusals: Vec<String>,
}

/// Calls the agent in an empty folder, with the rules of the project at `root`.
pub fn try_agent(spelling: &str, root: &Path, settings: &Settings, host: &Host) -> Result<Trial> {
    let folder = tempfile::Builder::new().prefix("ralph-try-").tempdir()?;
    let top = fs_err::canonicalize(folder.path())?;
    let dir = top.join("project");
    fs_err::create_dir(&dir)?;
    // The word is made when the script runs, so that only running it can tell it.
    let word = text::digest([top.as_os_str().as_encoded_bytes()]);
    let (start, end) = (&word[..4], &word[4..8]);
    let script =
        format!("{{ made=$(mktemp) && rm \"$made\"; }} 2> {ERRORS}\ncat {ERRORS}\nprintf '%s%s\\n' {start} {end}\n");
    fs_err::write(dir.join(SCRIPT), script)?;

    let files = Project::find(root, &root.join(SCRIPT), settings)?.rule_files;
    let rules = Rules::read(&Vec::from_iter(files.iter().map(|file| root.join(file))), &dir, &host.env)?;
    let confinement = Confinement::new(&settings.sandbox, Policy::default(), &rules, &host.env)?;
    let linked = link_named_files(spelling, root, &dir, host);
    let place = Place { sandbox: confinement.sandbox.clone().map(|it| it.with_readable(linked)), ..host.place(&dir) };
    let agent = host.catalog(root, rules).priced_agent(spelling, &settings.prices)?;
    let mut trial =
        Trial { credential: agent.about().credential.clone(), sandbox: confinement.describe(), ..Trial::default() };
    trial.warnings.extend(agent.check(&place)?);

    let prompt = prompts::render!("trial", &json!({"file": FILE, "script": SCRIPT}))?;
    let mut call = Call::new(Role::Worker, Access::Write, prompt, &place);
    (call.task_id, call.transcript) = ("try".to_owned(), Some(top.join("transcript")));
    (call.timeout, call.max_tokens) =
        (settings.limits.attempt_timeout.into_iter().chain([TIMEOUT]).min(), Some(MOST_TOKENS));
    let reply = agent.call(&call, &mut |step| {
        if let AgentStep::Denied { name, input, reason } = step {
            trial.refusals.push(format!("{name} {input}: {reason}"));
        }
    });

    // The agent could have left a pipe or a link in place of either file.
    let is_file = |name| dir.join(name).symlink_metadata().is_ok_and(|file| file.is_file());
    (trial.wrote, trial.ran, trial.answered) = (is_file(FILE), is_file(ERRORS), reply.text.contains(&word[..8]));
    let transcript = String::from_utf8_lossy(&fs_err::read(top.join("transcript")).unwrap_or_default()).into_owned();
    // A CLI's events hold what its tools printed, as JSON strings, among much that only looks like an error.
    let has_failed = !(trial.wrote && trial.ran && trial.answered);
    let logged =
        transcript.lines().filter(|line| has_failed || !line.starts_with('{')).map(|line| line.replace("\\n", "\n"));
    let errors = trial.ran.then(|| fs_err::read_to_string(dir.join(ERRORS)).ok()).flatten();
    let complaint = reply.failure.as_ref().map(|failure| failure.message.clone());
    let said = Vec::from_iter(complaint.into_iter().chain(errors).chain([reply.text.clone()]).chain(logged)).join("\n");
    trial.denials.extend(place.sandbox.iter().flat_map(|sandbox| sandbox.denials(&said, &place)));
    // The agent is given its own key, whatever is withheld from other programs.
    trial
        .denials
        .retain(|denial| denial.flag.strip_prefix("--pass-env ").is_none_or(|key| !trial.credential.contains(key)));
    Ok(Trial { usage: reply.usage, failure: reply.failure, reply: reply.text, ..trial })
}

/// An agent's command may name a script in the project, which it must also find from `dir`. Returns what was linked.
fn link_named_files(spelling: &str, root: &Path, dir: &Path, host: &Host) -> Vec<PathBuf> {
    let table = host.named_agents.get(spelling);
    let line = table.map_or(spelling, |table| &table.r#use).split_once(':').map_or("", |(_, line)| line);
    let words = shlex::Shlex::new(line).chain(table.iter().flat_map(|table| table.args.clone()));
    let tops = words.filter(|word| root.join(word).is_file()).filter_map(|word| {
        let top = Path::new(&word).components().find(|part| *part != Component::CurDir)?;
        matches!(top, Component::Normal(_)).then(|| top.as_os_str().to_owned())
    });
    tops.filter(|top| std::os::unix::fs::symlink(root.join(top), dir.join(top)).is_ok())
        .map(|top| root.join(top))
        .collect()
}
