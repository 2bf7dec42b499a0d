//! Turns a request into tokens with the model's own chat template and tokenizer.

use crate::{Error, Request, error, gguf::Gguf};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use minijinja::{Environment, ErrorKind, Value, context, syntax::SyntaxConfig};
use tokenizers::{
    Tokenizer,
    pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence},
};

/// The GGUF key that holds a whole `tokenizer.json`.
pub const TOKENIZER: &str = "tokenizer.huggingface.json";
pub const TEMPLATE: &str = "tokenizer.chat_template";

/// Marks a place that no token may span. Unicode keeps this character for such internal use.
const SEAM: char = '\u{FFFF}';

pub struct Chat {
    pub tokenizer: Tokenizer,
    templates: Environment<'static>,
    controls: Vec<String>,
    ends: Vec<u32>,
}

pub fn no_template() -> Error {
    error::unsupported("models without a chat template")
}

impl Chat {
    pub fn load(file: &Gguf) -> Result<Self, Error> {
        let mut tokenizer = tokenizer(file)?;
        tokenizer.with_padding(None).with_truncation(None).map_err(|error| file.damaged(error))?;
        let id = |name: &str| file.integer(&format!("tokenizer.ggml.{name}_id")).map(|id| id as u32);

        let mut templates = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        templates.set_syntax(syntax.map_err(error::failed)?);
        templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        templates.add_function("raise_exception", |message: String| {
            Err::<Value, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        for name in ["bos_token", "eos_token"] {
            templates.add_global(name, id(name).and_then(|id| tokenizer.id_to_token(id)).unwrap_or_default());
        }
        let template = file.text(TEMPLATE).ok_or_else(no_template)?;
        templates.add_template_owned("chat", template.to_owned()).map_err(bad_template)?;

        let controls = tokenizer.get_added_tokens_decoder().into_values().filter(|token| token.special);
        let ends = [id("eos_token"), id("eot_token")].into_iter().flatten().collect();
        Ok(Self { controls: controls.map(|token| token.content).collect(), tokenizer, templates, ends })
    }

    /// Whether the model ends its turn with this token.
    pub fn ends_turn(&self, token: u32) -> bool {
        self.ends.contains(&token)
    }

    pub fn is_number(&self, token: u32) -> bool {
        let text = self.tokenizer.decode(&[token], false).unwrap_or_default();
        !text.trim().is_empty() && text.trim().bytes().all(|byte| byte.is_ascii_digit())
    }

    pub fn encode(&self, request: &Request) -> Result<Vec<u32>, Error> {
        let message = |role: &str, text: &str| context! { role, content => self.as_text(text) };
        let system = request.system.map(|text| message("system", text));
        let messages: Vec<Value> = system.into_iter().chain([message("user", request.prompt)]).collect();
        let template = self.templates.get_template("chat").map_err(bad_template)?;
        let text = template.render(context! { messages, add_generation_prompt => true }).map_err(bad_template)?;

        let mut tokens = Vec::new();
        for piece in (text + &self.as_text(request.start)).split(SEAM) {
            tokens.extend(self.encode_text(piece)?);
        }
        if tokens.is_empty() { Err(no_template()) } else { Ok(tokens) }
    }

    /// The tokens of a text as a reply would have it, with no template around them.
    pub fn encode_text(&self, text: &str) -> Result<Vec<u32>, Error> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(error::failed)?.get_ids().to_vec())
    }

    /// Marks a token boundary inside each control token, so that a file which mentions one cannot end the user's turn.
    fn as_text(&self, text: &str) -> String {
        self.controls.iter().fold(text.to_owned(), |text, control| {
            let (first, rest) = control.split_at(control.ceil_char_boundary(1));
            text.replace(control, &format!("{first}{SEAM}{rest}"))
        })
    }
}

fn bad_template(error: minijinja::Error) -> Error {
    error::unsupported(format!("this model's chat template ({error})"))
}

fn tokenizer(file: &Gguf) -> Result<Tokenizer, Error> {
    if let Some(json) = file.text(TOKENIZER) {
        return json.parse().map_err(|error| file.damaged(error));
    }
    let unsupported = |why| error::unsupported(format!("this file's tokenizer ({why})"));
    let mut tokenizer = Tokenizer::from_gguf(&file.content).map_err(|error| unsupported(error.to_string()))?;
    // candle splits words rightly for only a few families, and silently adds a space for the rest.
    let words = ByteLevel::new(false, true, true);
    match file.text("tokenizer.ggml.pre").unwrap_or("gpt-2") {
        "qwen2" | "llama3" | "smaug-bpe" => &mut tokenizer,
        "gpt-2" => tokenizer.with_pre_tokenizer(Some(words)),
        "smollm" => tokenizer.with_pre_tokenizer(Some(Sequence::new(vec![Digits::new(true).into(), words.into()]))),
        other => return Err(unsupported(format!("{other:?}"))),
    };
    Ok(tokenizer)
}
