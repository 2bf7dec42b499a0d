//! A loaded model, and the loop that writes a reply.

use crate::{
    Completion, Error, Event, LoadProgress, Request, Settings, Stop,
    chat::Chat,
    error,
    gguf::Gguf,
    memory::Memories,
    network::Network,
    sample::{self, RepetitionDetector, Sampler},
    store,
};
use std::ops::ControlFlow;

/// How many tokens of a prompt are read between two chances to stop.
const CHUNK: usize = 96;

/// A language model in memory. It answers one request at a time.
pub struct Model {
    chat: Chat,
    network: Network,
    memories: Memories,
}

impl Model {
    /// Loads a GGUF file, a safetensors folder, or `OWNER/REPO[/FILE.gguf]` from Hugging Face.
    pub fn load(name: &str, settings: &Settings, on_progress: &mut dyn FnMut(LoadProgress)) -> Result<Self, Error> {
        let file = Gguf::open(&store::locate(name, settings, on_progress)?)?;
        on_progress(LoadProgress::Loading);
        let network = Network::load(&file)?;
        let mut model = Self { memories: Memories::new(network.empty_memory()), network, chat: Chat::load(&file)? };
        // A template or weights that do not fit should fail now, not in the middle of a run.
        let tokens = model.chat.encode(&Request::new("Hello"))?;
        model.network.read(&mut model.memories.current, &tokens[..1], 1).map_err(|error| file.damaged(error))?;
        Ok(model)
    }

    /// The most tokens that a prompt and its reply can have together.
    pub fn context(&self) -> usize {
        self.network.context
    }

    /// Writes a reply, until it ends or `on_event` breaks.
    pub fn complete(
        &mut self,
        request: &Request,
        on_event: &mut dyn FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Completion, Error> {
        let prompt = self.chat.encode(request)?;
        let mut reply = Completion { text: String::new(), input_tokens: 0, output_tokens: 0, stop: Stop::ContextFull };
        if prompt.len() < self.context() {
            reply.input_tokens = prompt.len();
            reply.stop = match self.read(&prompt, on_event)? {
                ControlFlow::Continue(()) => self.write(request, &prompt, &mut reply, on_event)?,
                ControlFlow::Break(()) => Stop::Asked,
            };
        }
        Ok(reply)
    }

    /// Reads all but the prompt's last token, starting where it parts from the closest earlier conversation.
    fn read(
        &mut self,
        prompt: &[u32],
        on_event: &mut dyn FnMut(Event) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Error> {
        let (total, unscored) = (prompt.len(), &prompt[..prompt.len() - 1]);
        self.memories.recall(unscored);
        let memory = &mut self.memories.current;
        for chunk in unscored[memory.tokens.len()..].chunks(CHUNK) {
            if on_event(Event::Reading { done: memory.tokens.len(), total }).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            self.network.read(memory, chunk, 0).map_err(error::failed)?;
        }
        Ok(on_event(Event::Reading { done: total, total }))
    }

    fn write(
        &mut self,
        request: &Request,
        prompt: &[u32],
        reply: &mut Completion,
        on_event: &mut dyn FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Stop, Error> {
        let mut sampler = Sampler::new(request.temperature, request.seed);
        let failed: Vec<_> = request.failed.iter().map(|text| self.chat.encode_text(text)).collect::<Result<_, _>>()?;
        sampler.avoid(&self.chat.encode_text(request.original)?, &failed);
        let mut repetition = RepetitionDetector::new(prompt, |token| self.chat.is_number(token));
        let mut decoder = self.chat.tokenizer.decode_stream(true);
        let (memory, mut tokens) = (&mut self.memories.current, prompt.to_vec());
        loop {
            // Each pass reads the newest token and a guess at the next ones. A guess only saves time: every token is
            // still the sampler's own choice, and scores that follow a wrong guess are dropped.
            let read = tokens.len() - 1;
            let mut batch = [&tokens[read..], sample::guess(&tokens)].concat();
            batch.truncate(self.network.context - read);
            memory.rewind(read);
            let scored = self.network.read(memory, &batch, batch.len()).map_err(error::failed)?;
            for (index, scores) in scored.iter().enumerate() {
                let token = sampler.choose(&tokens, scores);
                if self.chat.ends_turn(token) {
                    return Ok(Stop::Finished);
                }
                if reply.output_tokens >= request.max_tokens {
                    return Ok(Stop::TooLong);
                }
                tokens.push(token);
                reply.output_tokens += 1;
                let text = decoder.step(token).map_err(error::failed)?.unwrap_or_default();
                reply.text.push_str(&text);
                if on_event(Event::Token(&text)).is_break() {
                    return Ok(Stop::Asked);
                }
                if tokens.len() >= self.network.context {
                    return Ok(Stop::ContextFull);
                }
                if repetition.closed_by(token) {
                    return Ok(Stop::Looping);
                }
                if batch.get(index + 1) != Some(&token) {
                    break;
                }
            }
        }
    }
}
