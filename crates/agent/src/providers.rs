//! The model providers that Ralph knows: their keys and their addresses.

use genai::adapter::AdapterKind;
use ralph_exec::Env;

pub struct Provider {
    /// The `KIND` of `KIND:MODEL`.
    pub name: &'static str,
    pub adapter: AdapterKind,
    /// The variables that may hold its key, the preferred one first.
    pub keys: &'static [&'static str],
    pub url: &'static str,
    /// The variable that replaces `url`.
    pub url_variable: &'static str,
    /// Its id in the price list.
    pub priced_as: &'static str,
}

macro_rules! providers {
    ($($name:literal $adapter:ident $keys:tt $url:literal $variable:literal $priced_as:literal;)+) => {
        &[$(Provider {
            name: $name,
            adapter: AdapterKind::$adapter,
            keys: &$keys,
            url: $url,
            url_variable: $variable,
            priced_as: $priced_as,
        }),+]
    };
}

pub const PROVIDERS: &[Provider] = providers! {
    "anthropic" Anthropic ["ANTHROPIC_API_KEY"] "https://api.anthropic.com" "ANTHROPIC_BASE_URL" "anthropic";
    "openai" OpenAIResp ["OPENAI_API_KEY"] "https://api.openai.com/v1" "OPENAI_BASE_URL" "openai";
    "google" Gemini ["GEMINI_API_KEY", "GOOGLE_API_KEY"]
        "https://generativelanguage.googleapis.com" "GOOGLE_GEMINI_BASE_URL" "google";
    "openrouter" OpenRouter ["OPENROUTER_API_KEY"] "https://openrouter.ai/api/v1" "OPENROUTER_BASE_URL" "openrouter";
    "ollama" OpenAI ["OLLAMA_API_KEY"] "http://127.0.0.1:11434" "OLLAMA_HOST" "ollama";
    "deepseek" DeepSeek ["DEEPSEEK_API_KEY"] "https://api.deepseek.com/v1" "DEEPSEEK_BASE_URL" "deepseek";
    "fireworks" Fireworks ["FIREWORKS_API_KEY"]
        "https://api.fireworks.ai/inference/v1" "FIREWORKS_BASE_URL" "fireworks";
    "groq" Groq ["GROQ_API_KEY"] "https://api.groq.com/openai/v1" "GROQ_BASE_URL" "groq";
    "mistral" Mistral ["MISTRAL_API_KEY"] "https://api.mistral.ai/v1" "MISTRAL_BASE_URL" "mistral";
    "together" Together ["TOGETHER_API_KEY"] "https://api.together.xyz/v1" "TOGETHER_BASE_URL" "together";
    "xai" Xai ["XAI_API_KEY"] "https://api.x.ai/v1" "XAI_BASE_URL" "x-ai";
};

/// Keys of coding CLIs, and of providers that only those CLIs speak to.
const OTHER_KEYS: &[&str] = &[
    "ANTHROPIC_*",
    "OPENAI_*",
    "AZURE_OPENAI_*",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "AMP_API_KEY",
    "OPENCODE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AI_GATEWAY_API_KEY",
    "CEREBRAS_API_KEY",
    "COHERE_API_KEY",
    "KIMI_API_KEY",
    "MINIMAX_API_KEY",
    "MOONSHOT_API_KEY",
    "ZAI_API_KEY",
];

impl Provider {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|provider| provider.name == name)
    }

    /// The name of the variable that holds its key.
    pub fn key_in(&self, env: &Env) -> Option<&'static str> {
        self.keys.iter().copied().find(|name| env.get(name).is_some())
    }

    /// Whether a key is needed and none is set. A server of the user's own may well need none.
    pub fn lacks_key(&self, env: &Env) -> bool {
        self.key_in(env).is_none() && self.url_in(env) == self.url && self.name != "ollama"
    }

    pub fn url_in<'a>(&self, env: &'a Env) -> &'a str {
        env.get(self.url_variable).unwrap_or(self.url).trim().trim_end_matches('/')
    }
}

/// Every variable that may hold a model provider's key. A name may end in `*`.
pub fn key_variables() -> Vec<String> {
    PROVIDERS.iter().flat_map(|provider| provider.keys).chain(OTHER_KEYS).map(|name| name.to_string()).collect()
}

/// The API hosts of the providers that `env` has a key or an address for.
pub fn hosts_in_use(env: &Env) -> Vec<String> {
    let in_use = |provider: &&Provider| provider.key_in(env).is_some() || env.get(provider.url_variable).is_some();
    PROVIDERS.iter().filter(in_use).map(|provider| host(provider.url_in(env))).collect()
}

/// The `HOST` or `HOST:PORT` of a URL.
pub fn host(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    authority.rsplit('@').next().unwrap_or(authority).to_string()
}

/// Whether the provider called `name` needs a key that `env` does not have.
pub fn lacks_key(name: &str, env: &Env) -> bool {
    Provider::named(name).is_some_and(|provider| provider.lacks_key(env))
}
