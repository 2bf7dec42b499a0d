//! `--agent local`: the embedded model as a [`TextModel`], with its progress on stderr.

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use ralph_agent::{
    Call, Error, Failure, FailureKind, LoadModel, Reply, Role, Step, Usage,
    whole_files::{Drafts, Guide, TextModel},
};
use ralph_exec::{Cancel, Env, Transcript};
use ralph_local::{DEFAULT_MODEL, Event, LoadProgress, Model, Request, Settings, Stop};
use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    ops::ControlFlow,
    sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError},
    thread,
    time::{Duration, Instant},
};

/// Loads each model once, however many roles and threads use it.
pub fn loader(env: &Env, cancel: Cancel) -> LoadModel {
    let settings = Settings::from_variables(|name| env.get(name).map(str::to_owned));
    let loaded: Mutex<HashMap<String, Arc<dyn TextModel>>> = Mutex::default();
    Arc::new(move |name| {
        let name = name.unwrap_or(DEFAULT_MODEL);
        let mut loaded = loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(model) = loaded.get(name) {
            return Ok(model.clone());
        }
        let model = load(name.to_owned(), settings.clone(), &cancel)?;
        let model: Arc<dyn TextModel> =
            Arc::new(Embedded { context: model.context(), model: Mutex::new(model), drafts: Drafts::default() });
        loaded.insert(name.to_owned(), model.clone());
        Ok(model)
    })
}

/// Loads on a thread that Ctrl-C can walk away from. A file that was left half written is never taken for whole.
fn load(name: String, settings: Settings, cancel: &Cancel) -> Result<Model, Error> {
    let loading = thread::spawn(move || {
        let mut meter = Meter { model: &name, stage: String::new(), bar: ProgressBar::hidden() };
        let model = Model::load(&name, &settings, &mut |progress| meter.show(progress));
        meter.bar.finish_and_clear();
        model.map_err(|error| Error::new(error.cause, error.hint))
    });
    while !loading.is_finished() {
        if cancel.sleep(Duration::from_millis(20)) {
            return Err(Error::new("loading the model was interrupted", "Run again to load it."));
        }
    }
    loading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// A bar for each stage of loading at a terminal, and a line for each otherwise.
struct Meter<'a> {
    model: &'a str,
    stage: String,
    bar: ProgressBar,
}

impl Meter<'_> {
    fn show(&mut self, progress: LoadProgress) {
        const SMALL_FILE: u64 = 20 << 20;
        const BAR: &str = "{msg} {wide_bar} {percent}%, {eta} left";
        let model = self.model;
        let (stage, template, done, total) = match progress {
            LoadProgress::Waiting => ("Waiting for another process to fetch a model".to_owned(), "{msg}", 0, 0),
            LoadProgress::Downloading { total: Some(..SMALL_FILE), .. } => return,
            LoadProgress::Downloading { file, done, total: Some(total) } => {
                (format!("Downloading {file} ({})", HumanBytes(total)), BAR, done, total)
            }
            LoadProgress::Downloading { file, done, total: None } => {
                (format!("Downloading {file}"), "{msg} {bytes}", done, 0)
            }
            LoadProgress::Converting { done, total } => ("Converting the weights, once".to_owned(), BAR, done, total),
            LoadProgress::Loading => (format!("Loading {model}"), "{msg}", 0, 0),
        };
        if stage != self.stage {
            self.bar.finish_and_clear();
            let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            self.bar = ProgressBar::new(total).with_style(style).with_message(stage.clone());
            if self.bar.is_hidden() {
                eprintln!("{stage}");
            }
            self.bar.tick();
            self.stage = stage;
        }
        self.bar.set_position(done);
    }
}

struct Embedded {
    model: Mutex<Model>,
    context: usize,
    drafts: Drafts,
}

impl TextModel for Embedded {
    /// Half of the context, at about three bytes a token. The other half is for the reply.
    fn room(&self) -> usize {
        self.context / 2 * 3
    }

    fn drafts(&self) -> Option<&Drafts> {
        Some(&self.drafts)
    }

    fn complete(&self, call: &Call, on_step: &mut dyn FnMut(Step)) -> Reply {
        self.complete_guided(call, &Guide::default(), on_step)
    }

    fn complete_guided(&self, call: &Call, guide: &Guide, on_step: &mut dyn FnMut(Step)) -> Reply {
        let mut transcript = Transcript::new(call.transcript.as_deref(), &call.place.secrets);
        let system = call.system.as_deref().map(|system| format!("[system]\n{system}\n\n")).unwrap_or_default();
        transcript.write(format!("{system}[user]\n{}\n\n[assistant]\n", call.prompt).as_bytes());
        let mut say = |text: &str| {
            if !text.is_empty() {
                transcript.write(text.as_bytes());
                on_step(Step::Text(text.to_owned()));
            }
        };
        let mut reply = Reply { usage: Usage { cost_usd: Some(0.0), ..Usage::default() }, ..Reply::default() };
        reply.failure = self.answer(call, guide, &mut reply, &mut say).err();
        if !reply.text.is_empty() && !reply.text.ends_with('\n') {
            say("\n");
        }
        on_step(Step::Usage(reply.usage));
        reply
    }
}

impl Embedded {
    /// Fills in the reply's text and usage as the model writes.
    fn answer(&self, call: &Call, guide: &Guide, reply: &mut Reply, say: &mut dyn FnMut(&str)) -> Result<(), Failure> {
        let began = Instant::now();
        let mut model = self.take_turn(call, began)?;
        let request = Request {
            system: call.system.as_deref(),
            prompt: &call.prompt,
            start: guide.start,
            max_tokens: self.context / 2,
            temperature: temperature(call),
            original: guide.original,
            failed: guide.failed,
            seed: RandomState::new().hash_one(call.attempt),
        };
        let mut limits = Ok(());
        let completion = model.complete(&request, &mut |event| {
            match event {
                Event::Reading { done, .. } => reply.usage.input_tokens = done as u64,
                Event::Token(text) => {
                    let text = if reply.usage.output_tokens == 0 { &[guide.start, text].concat() } else { text };
                    reply.usage.output_tokens += 1;
                    reply.text.push_str(text);
                    say(text);
                    if (guide.is_whole)(&reply.text) {
                        return ControlFlow::Break(());
                    }
                }
            }
            limits = within_limits(call, began, reply.usage);
            if limits.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        match completion.map_err(|error| failure(FailureKind::Setup, format!("{error}; {}", error.hint)))?.stop {
            Stop::Finished => Ok(()),
            Stop::Asked => limits,
            Stop::TooLong => {
                Err(failure(FailureKind::CutOff, format!("the reply passed {} tokens", request.max_tokens)))
            }
            Stop::Looping => Err(failure(FailureKind::CutOff, "the reply kept repeating itself")),
            Stop::ContextFull => Err(failure(
                FailureKind::ContextFull,
                format!("the model's context of {} tokens is full", self.context),
            )),
        }
    }

    /// Waits until the model is free. One call already uses every core, so two at once would gain nothing.
    fn take_turn(&self, call: &Call, began: Instant) -> Result<MutexGuard<'_, Model>, Failure> {
        loop {
            within_limits(call, began, Usage::default())?;
            match self.model.try_lock() {
                Ok(model) => return Ok(model),
                Err(TryLockError::Poisoned(poisoned)) => return Ok(poisoned.into_inner()),
                Err(TryLockError::WouldBlock) => call.place.cancel.sleep(Duration::from_millis(50)),
            };
        }
    }
}

/// A first attempt is the model's best guess, and a retry must differ from it. Candidates for a goal are made side by
/// side from one prompt, so they vary from the start.
fn temperature(call: &Call) -> f32 {
    match (call.attempt, call.role) {
        (0 | 1, Role::Generator) => 0.4,
        (0 | 1, _) => 0.0,
        _ => 0.8,
    }
}

fn within_limits(call: &Call, began: Instant, usage: Usage) -> Result<(), Failure> {
    if call.place.cancel.is_cancelled() {
        Err(failure(FailureKind::Cancelled, "the call was cancelled"))
    } else if call.timeout.is_some_and(|timeout| began.elapsed() >= timeout) {
        Err(failure(FailureKind::TimedOut, "the model ran out of time"))
    } else if call.max_tokens.is_some_and(|limit| usage.tokens() >= limit) {
        Err(failure(FailureKind::OverBudget, "the token budget is used up"))
    } else {
        Ok(())
    }
}

fn failure(kind: FailureKind, message: impl Into<String>) -> Failure {
    Failure { kind, message: message.into() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ralph_agent::Access;
    use ralph_exec::Place;

    #[test]
    fn a_bad_model_is_found_when_it_is_loaded() {
        let error = loader(&Env::default(), Cancel::default())(Some("/no/such/model")).err().unwrap();
        assert_eq!(error.cause, "there is no model at `/no/such/model`");
    }

    #[test]
    fn each_limit_ends_a_call_under_its_own_name() {
        let call = Call::new(Role::Worker, Access::Write, "", &Place::new(".", Env::default()));
        let usage = Usage { input_tokens: 7, output_tokens: 3, cost_usd: None };
        let ended = |call: &Call| within_limits(call, Instant::now(), usage).err().map(|failure| failure.kind);
        assert_eq!(ended(&Call { max_tokens: Some(11), ..call.clone() }), None);
        assert_eq!(ended(&Call { max_tokens: Some(10), ..call.clone() }), Some(FailureKind::OverBudget));
        assert_eq!(ended(&Call { timeout: Some(Duration::ZERO), ..call.clone() }), Some(FailureKind::TimedOut));
        call.place.cancel.cancel();
        assert_eq!(ended(&call), Some(FailureKind::Cancelled));
    }
}
