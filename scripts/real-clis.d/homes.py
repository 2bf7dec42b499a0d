"""Points each CLI at the scripted model, from a scratch home and with a dummy key."""

import json
import os
from pathlib import Path

KEY = "dummy-key-for-loopback"
STATE = '{"numStartups": 7}'
MODELS = {
    "claude": "claude-sonnet-4-5",
    "codex": "gpt-5",
    "pi": "scripted/tiny",
    "gemini": "gemini-2.5-flash",
    "opencode": "scripted/tiny",
}
# For `--agent`. Each ACP agent has the settings of the CLI that its name starts with.
AGENTS = {cli: f"{cli}:{model}" for cli, model in MODELS.items()} | {
    "claude-acp": "acp:claude-agent-acp",
    "gemini-acp": f"acp:gemini --acp --model {MODELS['gemini']}",
}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def environment(cli: str, home: Path, url: str) -> dict[str, str]:
    """Writes the CLI's settings under `home`, and returns the whole environment to run it in."""
    write(home / ".gitconfig", "[user]\nname = Ralph\nemail = ralph@example.com\n")
    cli = cli.removesuffix("-acp")
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC"}
    if cli == "claude":
        env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        write(home / ".claude.json", STATE)
    elif cli == "codex":
        table = f'name = "scripted"\nbase_url = "{url}/v1"\nenv_key = "OPENAI_API_KEY"\nwire_api = "responses"\n'
        config = f'model_provider = "scripted"\n[features]\nplugins = false\n[model_providers.scripted]\n{table}'
        write(home / ".codex/config.toml", config)
        env |= {"OPENAI_API_KEY": KEY}
    elif cli == "pi":
        models = [{"id": "tiny", "cost": {"input": 1, "output": 10, "cacheRead": 0.5, "cacheWrite": 1}}]
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": models}
        write(home / ".pi/agent/models.json", json.dumps({"providers": {"scripted": provider}}))
        env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    elif cli == "gemini":
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        write(home / ".gemini/settings.json", json.dumps(settings))
        env |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}
    else:
        scripted = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": {"tiny": {"cost": {"input": 1, "output": 10, "cache_read": 0.5}}},
        }
        env |= {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"scripted": scripted}})}
        env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1"}
    return env
