//! `cmd:`, any program: the prompt on stdin, the reply on stdout.

use crate::{
    About, Agent, AgentReply, AgentStep, Call, Catalog, Error, Failure, FailureKind, Tool, Usage, classify,
    cli::{self, Reach},
    reply::Message,
    steps::StepReporter,
    text::{Decoder, last_lines},
};
use ralph_exec::{Ended, Excerpt, Flow, Job, Stream, Transcript};

/// Words that a shell understands with no program behind them.
const SHELL_WORDS: &str = ". alias break case cd command continue echo eval exec exit export false for getopts hash \
    if kill local printf pwd read readonly return set shift source test time times trap true type ulimit umask unset \
    until wait while";

pub struct Command {
    about: About,
    line: String,
    reach: Reach,
}

impl Command {
    pub fn new(name: &str, line: String, unset_env: &[String], catalog: &Catalog) -> Result<Self, Error> {
        check_line(name, &line, "cmd:./my-agent.sh", catalog)?;
        // `cmd:claude -p` needs from the sandbox what `claude` does.
        let dialect = plain_program(&line).and_then(|program| cli::dialect(&program));
        let reach = Reach::of_command(dialect, &line, &catalog.env, unset_env);
        let about = About {
            name: name.into(),
            credential: "whatever the command uses".into(),
            priced: false,
            counts_tokens: false,
            unenforced: catalog.rules.unenforced(|_| false),
        };
        Ok(Self { about, line, reach })
    }
}

/// Fails if the agent `name` has no command, or one whose program is missing.
pub fn check_line(name: &str, line: &str, example: &str, catalog: &Catalog) -> Result<(), Error> {
    if line.trim().is_empty() {
        return Err(Error::new(format!("the agent `{name}` names no command"), format!("give one, as in `{example}`")));
    }
    match plain_program(line).filter(|program| catalog.env.which(program, &catalog.dir).is_none()) {
        Some(program) => Err(catalog.missing_program(name, &program, "install it, or give its path")),
        None => Ok(()),
    }
}

/// The program that a command starts with, unless only a shell could tell.
fn plain_program(line: &str) -> Option<String> {
    let word = shlex::Shlex::new(line).next()?;
    let plain = word.chars().all(|c| c.is_alphanumeric() || "/._-+ ".contains(c));
    let defines_function = line.contains("()");
    (plain && !defines_function && !SHELL_WORDS.split(' ').any(|known| known == word)).then_some(word)
}

impl Agent for Command {
    fn about(&self) -> &About {
        &self.about
    }

    /// A program has a shell and files anyway. It takes no MCP server, because Ralph could neither see nor record its
    /// calls to one.
    fn takes(&self, tool: &Tool) -> bool {
        matches!(tool, Tool::Shell | Tool::Files)
    }

    fn call(&self, call: &Call, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
        let mut job = Job::shell(&self.line, &call.place);
        call.hand_to(&mut job);
        if let Err(error) = self.reach.grant(&mut job) {
            return AgentReply::failed(Failure::new(FailureKind::Setup, error.to_string()));
        }

        let mut transcript = Transcript::new(call.transcript.as_deref(), &call.place.secrets);
        let (mut steps, mut decoder) = (StepReporter::new(on_step), Decoder::default());
        let (mut stdout, mut stderr) = (Message::default(), Excerpt::new(1000, 2500));
        let ended = job.run(&mut |stream, bytes| {
            transcript.write(bytes);
            match stream {
                Stream::Stderr => stderr.push(bytes),
                Stream::Stdout => {
                    stdout.push(bytes);
                    if steps.takes_text() {
                        steps.text(&decoder.push(bytes));
                    }
                }
            }
            Flow::Continue
        });
        steps.end_message();

        let mut reply = AgentReply::new(&stdout, Usage::default(), None);
        reply.failure = match ended {
            Ok(ended) if ended.success() => None,
            Ok(ended) => {
                Failure::interruption(ended).or_else(|| Some(failure(ended, &reply.text, &stderr.text(), call)))
            }
            Err(error) => Some(Failure::new(FailureKind::Setup, error.to_string())),
        };
        reply
    }
}

fn failure(ended: Ended, stdout: &str, stderr: &str, call: &Call) -> Failure {
    let last_words = crate::text::shorten(&last_lines(stdout, 3), 2000);
    let now = classify::now(&call.place.env);
    for text in [stderr, &last_words] {
        if let Some(kind) = classify::unmistakable(text, &now) {
            return Failure::new(kind, text);
        }
    }
    let unrunnable = matches!(ended, Ended::Exited(126 | 127))
        && ["not found", "No such file", "Permission denied"].iter().any(|words| stderr.contains(words));
    let kind = if unrunnable { FailureKind::Setup } else { FailureKind::Other };
    match [stderr.trim(), &last_words].into_iter().find(|text| !text.is_empty()) {
        Some(words) => Failure::new(kind, format!("the command {ended}: {words}")),
        None => Failure::new(kind, format!("the command {ended}")),
    }
}
