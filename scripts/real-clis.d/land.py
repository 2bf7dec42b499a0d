"""Runs `ralph run` with a real CLI, and checks what came of it."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from homes import AGENTS, STATE, environment, write
from model_server import ModelServer, Script

TASK = {"id": "T1", "title": "Write the greeting", "passes": False, "check": "grep -q hello greeting.txt"}
VERDICT = json.dumps({"done": True, "reason": "The greeting is there."})


@dataclass(frozen=True)
class Case:
    sandbox: str
    exit: int
    script: Script = field(default_factory=Script)
    judged: bool = False
    deny: tuple[str, ...] = ()
    as_root: bool = True
    flags: str = ""
    # The agents that it is for. With none named, it is for all.
    only: tuple[str, ...] = ()


CASES = {
    "sandbox-off": Case("off", 0),
    "sandbox-on": Case("required", 0, Script(answer=VERDICT), judged=True),
    "confined": Case("required", 0, flags="--allow-domain example.test"),
    "not-root": Case("off", 0, as_root=False),
    "landlock": Case("required", 0),
    "try": Case("required", 0, Script(command="echo hello > hello.txt; sh try.sh", quotes_output=True)),
    "login": Case("off", 2, Script(refusal="login")),
    "renewed": Case("off", 0, Script(refusal="login", times=2), only=("claude",)),
    "throttled": Case("off", 0, Script(refusal="throttle", times=1), only=("gemini", "gemini-acp")),
    "no-websocket": Case("off", 0, only=("codex",)),
    "limit": Case("off", 3, Script(refusal="limit"), only=("gemini-acp",)),
    # Codex and pi have no way to refuse a command.
    "denied": Case(
        "off",
        1,
        Script(command="echo hello | tee greeting.txt"),
        deny=("Bash(tee:*)",),
        only=("claude", "gemini", "opencode", "claude-acp", "gemini-acp"),
    ),
}


class Unexpected(Exception):
    """The run did not end as it should."""


def land(cli: str, name: str, folder: Path) -> str:
    case, project = CASES[name], folder / "project"
    task = {**TASK, "acceptanceCriteria": ["It says hello"]} if case.judged else TASK
    write(project / "prd.json", json.dumps({"userStories": [task]}, indent=2))
    if case.deny:
        write(project / ".claude/settings.json", json.dumps({"permissions": {"deny": case.deny}}))
    with ModelServer(case.script) as server:
        env = environment(cli, folder / "home", server.url)

        def run(*command: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, check=False)

        run("sh", "-c", "git init -q && git add . && git commit -qm Start").check_returncode()
        if name == "landlock":
            write(folder / "bin/bwrap", "#!/bin/sh\nexit 1\n")
            (folder / "bin/bwrap").chmod(0o755)
            env |= {"PATH": f"{folder}/bin:{env['PATH']}", "RALPH_BWRAP": "1"}
        if name == "no-websocket":
            config = folder / "home/.codex/config.toml"
            write(config, f"{config.read_text()}supports_websockets = true\n")
        user = [] if case.as_root else ["unshare", "--map-user=1000", "--map-group=1000"]
        command = "doctor --try" if name == "try" else "run prd.json --max-attempts 1 --max-time 5m --json"
        flags = f"{command} --sandbox {case.sandbox} {case.flags}"
        ran = run(*user, os.environ["RALPH"], *flags.split(), "--agent", AGENTS[cli])
    landed = run("git", "show", "HEAD:greeting.txt").stdout == "hello\n"
    faults = {
        f"exit {ran.returncode}": ran.returncode != case.exit,
        f"landed: {landed}": landed != (case.exit == 0 and name != "try"),
        "the model was never asked": not server.requests,
        "the call was ended, and made again": case.exit == 0 and '"agent.limited"' in ran.stdout,
        "no tool call was recorded": landed and '"agent.tool"' not in ran.stdout,
        "no WebSocket was tried": name == "no-websocket" and not server.refused_sockets,
        "it was not Landlock": name == "landlock" and "Landlock" not in ran.stdout,
        "~/.claude.json was written in place": cli.startswith("claude")
        and case.sandbox != "off"
        and (folder / "home/.claude.json").read_text() != STATE,
    }
    if any(faults.values()):
        raise Unexpected(f"{', '.join(fault for fault, is_so in faults.items() if is_so)}\n{ran.stdout}{ran.stderr}")
    return f"exit {ran.returncode} after {len(server.requests)} requests"
