//! One model at one provider: where it is, how it is spoken to, and what it costs.

use crate::{
    Error, Price,
    meter::{self, Tokens},
    providers::{self, Provider},
};
use genai::{
    ModelIden, ServiceTarget,
    adapter::AdapterKind,
    chat::ReasoningEffort,
    resolver::{self, AuthData},
};
use ralph_exec::Env;

pub struct Endpoint {
    provider: &'static Provider,
    pub adapter: AdapterKind,
    pub own_price: Option<Price>,
    model: String,
    url: String,
    key: Option<String>,
}

impl Endpoint {
    pub fn new(provider: &'static Provider, model: &str, env: &Env) -> Result<Self, Error> {
        let key = provider.key_in(env).and_then(|name| env.get(name)).map(|key| key.trim().to_string());
        let elsewhere = provider.url_in(env) != provider.url;
        if provider.lacks_key(env) {
            let variable = provider.keys.join(" or ");
            return Err(Error::new(
                format!("`{}:{model}` needs a key, and {variable} is not set", provider.name),
                "set it, or choose another agent",
            ));
        }
        if key.as_ref().is_some_and(|key| !key.chars().all(|c| c.is_ascii_graphic())) {
            let variable = provider.key_in(env).unwrap_or_default();
            return Err(Error::new(format!("{variable} holds a character that no key has"), "copy the key again"));
        }
        // Compatible servers have Chat Completions, and seldom anything newer.
        let adapter = match (provider.name, AdapterKind::from_model(model)) {
            ("openai", _) if elsewhere => AdapterKind::OpenAI,
            ("google", Ok(AdapterKind::GeminiIx)) => AdapterKind::GeminiIx,
            _ => provider.adapter,
        };
        Ok(Self { provider, adapter, own_price: None, model: model.into(), url: base_url(provider, env)?, key })
    }

    pub fn target(&self) -> ServiceTarget {
        ServiceTarget {
            endpoint: resolver::Endpoint::from_owned(self.url.as_str()),
            auth: AuthData::from_single(self.key().unwrap_or("none")),
            model: ModelIden::new(
                self.adapter,
                if self.misread_name().is_some() { "model" } else { self.model.as_str() },
            ),
        }
    }

    /// Returns the model's name if genai would shorten it. Genai takes the end of `qwen3-max` for a reasoning effort.
    pub fn misread_name(&self) -> Option<&str> {
        let misread = ReasoningEffort::from_model_name(&self.model).0.is_some() || self.model.contains("::");
        (misread && self.provider.name != "google").then_some(&self.model)
    }

    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub fn host(&self) -> String {
        providers::host(&self.url)
    }

    pub fn is_ollama(&self) -> bool {
        self.provider.name == "ollama"
    }

    /// Whether requests must name a cache. OpenAI's newest models cache nothing otherwise, and other servers that speak
    /// its format may refuse the field.
    pub fn takes_cache_key(&self) -> bool {
        let is_openais = self.model.starts_with("gpt-") && !self.model.starts_with("gpt-oss");
        self.provider.name == "openai" && (self.adapter == AdapterKind::OpenAIResp || is_openais)
    }

    /// Whether to keep the model's reasoning, to send it back with the results of its tools. In two formats that also
    /// asks for it, which a model that does not reason refuses. Gemini sends what it needs back unasked.
    pub fn keeps_reasoning(&self) -> bool {
        let model = self.model.trim_start_matches("ft:");
        match self.adapter {
            AdapterKind::Gemini => false,
            AdapterKind::OpenAIResp => {
                !(model.starts_with("gpt-3") || model.starts_with("gpt-4") || model.contains("chat"))
            }
            _ => true,
        }
    }

    fn is_free(&self) -> bool {
        self.is_ollama() && !self.model.ends_with("cloud") && self.host() != "ollama.com"
    }

    /// The provider and the model in the price list. A gateway, such as the pi package's, names both: `PROVIDER/MODEL`.
    fn listed_as(&self) -> (&str, &str) {
        let through_gateway = self.model.split_once('/').filter(|_| self.provider.name == "openai");
        through_gateway.unwrap_or((self.provider.priced_as, self.model.as_str()))
    }

    pub fn is_priced(&self) -> bool {
        let (provider, model) = self.listed_as();
        self.own_price.is_some() || self.is_free() || meter::is_priced(provider, model)
    }

    pub fn price(&self, tokens: Tokens) -> Option<f64> {
        let (provider, model) = self.listed_as();
        match self.is_free() {
            true => Some(0.0),
            // The server gave no counts.
            false if tokens.is_empty() => None,
            false => tokens.price(provider, model),
        }
    }
}

/// The address as genai wants it, from the variable as each provider's own tools read it.
fn base_url(provider: &Provider, env: &Env) -> Result<String, Error> {
    let url = provider.url_in(env);
    let url = match provider.name {
        "ollama" if !url.contains("://") && url.contains(':') => format!("http://{url}"),
        "ollama" if !url.contains("://") => format!("http://{url}:11434"),
        _ if url.starts_with("http://") || url.starts_with("https://") => url.into(),
        _ => {
            return Err(Error::new(
                format!("{} is not a URL", provider.url_variable),
                "start it with http:// or https://",
            ));
        }
    };
    let version = match provider.name {
        "anthropic" | "ollama" => "/v1",
        "google" => "/v1beta",
        _ => "",
    };
    Ok(format!("{}{version}/", url.strip_suffix(version).unwrap_or(&url)))
}
