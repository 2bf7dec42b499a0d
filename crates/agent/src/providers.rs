//! The model providers that Ralph knows: their keys and their addresses.

use genai::adapter::AdapterKind;
use ralph_exec::{Env, Needs};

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

/// Keys of the coding CLIs themselves.
const CLI_KEYS: &str = "ANTHROPIC_* OPENAI_* AZURE_OPENAI_* CLAUDE_CODE_OAUTH_TOKEN CODEX_API_KEY AMP_API_KEY \
    GOOGLE_GENERATIVE_AI_API_KEY AWS_BEARER_TOKEN_BEDROCK COHERE_API_KEY";

/// The providers that only pi and opencode speak to: the start of the id that they give it, its key and its hosts.
const OTHERS: &[(&str, &str, &str)] = &[
    ("ant-ling", "ANT_LING_API_KEY", "api.ant-ling.com"),
    ("azure", "AZURE_OPENAI_API_KEY", "openai.azure.com cognitiveservices.azure.com"),
    ("baseten", "BASETEN_API_KEY", "inference.baseten.co"),
    ("cerebras", "CEREBRAS_API_KEY", "api.cerebras.ai"),
    ("cloudflare", "CLOUDFLARE_API_KEY", "api.cloudflare.com gateway.ai.cloudflare.com"),
    ("github-copilot", "COPILOT_GITHUB_TOKEN", "api.github.com"),
    ("google-vertex", "GOOGLE_CLOUD_API_KEY", "aiplatform.googleapis.com"),
    ("huggingface", "HF_TOKEN", "router.huggingface.co"),
    ("kimi", "KIMI_API_KEY", "api.kimi.com"),
    ("meta", "META_API_KEY", "api.meta.ai"),
    ("minimax", "MINIMAX_API_KEY", "api.minimax.io"),
    ("minimax-cn", "MINIMAX_CN_API_KEY", "api.minimaxi.com"),
    ("moonshotai", "MOONSHOT_API_KEY", "api.moonshot.ai api.moonshot.cn"),
    ("nvidia", "NVIDIA_API_KEY", "integrate.api.nvidia.com"),
    ("opencode", "OPENCODE_API_KEY", "opencode.ai"),
    ("qwen-token-plan", "QWEN_TOKEN_PLAN_*", "token-plan.maas.qwencloudapi.com token-plan.maas.qianwenaiapi.com"),
    ("radius", "RADIUS_API_KEY", "radius.pi.dev"),
    ("typesafe", "TYPESAFE_API_KEY", "api.typesafe.ai"),
    ("vercel", "AI_GATEWAY_API_KEY", "ai-gateway.vercel.sh"),
    ("xiaomi", "XIAOMI_*", "xiaomimimo.com"),
    ("zai", "ZAI_API_KEY", "api.z.ai"),
    ("zai-coding-cn", "ZAI_CODING_CN_API_KEY", "open.bigmodel.cn"),
];

/// These keys can do much more than call a model, so being set is no sign that an agent should have them.
const GENERAL_KEYS: [&str; 4] = ["CLOUDFLARE_API_KEY", "COPILOT_GITHUB_TOKEN", "GOOGLE_CLOUD_API_KEY", "HF_TOKEN"];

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

/// The keys of all model providers, and the hosts of those in use. One is in use if `env` has a key or an address for
/// it, or if it `is_named`.
pub fn needs(env: &Env, is_named: impl Fn(&str) -> bool) -> Needs {
    let is_set = |key: &str| match key.strip_suffix('*') {
        Some(start) => env.iter().any(|(name, _)| name.to_string_lossy().starts_with(start)),
        None => env.get(key).is_some(),
    };
    let mut needs = Needs { env: CLI_KEYS.split(' ').map(String::from).collect(), ..Needs::default() };
    for provider in PROVIDERS {
        needs.env.extend(provider.keys.iter().map(ToString::to_string));
        if provider.key_in(env).is_some() || is_set(provider.url_variable) || is_named(provider.name) {
            needs.domains.push(host(provider.url_in(env)));
        }
    }
    for (id, key, hosts) in OTHERS {
        if is_named(id) || is_set(key) && !GENERAL_KEYS.contains(key) {
            needs.env.push(key.to_string());
            needs.domains.extend(hosts.split(' ').map(String::from));
        }
    }
    needs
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
