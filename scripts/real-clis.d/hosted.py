"""Drives hosted loops from the real Claude Code and from the official MCP client, and checks what came of it."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

from homes import MODELS, environment, write
from land import Unexpected
from model_server import Json, ModelServer, Script, Turn

CHECKLIST = "- [ ] Write a\n  - check: `test -f a`\n- [ ] Write b\n  - check: `test -f b`\n"
STOP = Turn("I am finished.")


def tool(name: str, /, **arguments: object) -> Turn:
    return Turn("Calling it.", f"mcp__ralph__{name}", dict(arguments))


def shell(command: str) -> Turn:
    return Turn("Running it.", "Bash", {"command": command})


SET = tool("set-ralph-loop", staticChecks=["test -f a"], completion="commit", task="Write a")


class Project:
    def __init__(self, folder: Path) -> None:
        self.root, self.home = folder / "project", folder / "home"
        write(self.root / "ralph.toml", 'agent = "cmd:false"\nno-judge = true\n')
        write(self.root / ".claude/settings.json", '{"enableAllProjectMcpServers": true}')
        self.env = environment("claude", self.home, "http://127.0.0.1:1")
        self.run("git", "init", "-q")
        self.run(os.environ["RALPH"], "hook", "install")
        self.run("sh", "-c", "git add . && git commit -qm Start")

    def run(self, *command: str) -> str:
        ran = subprocess.run(
            command, cwd=self.root, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        expect(ran.returncode == 0, f"{command[0]} exited with {ran.returncode}\n{ran.stdout}{ran.stderr}")
        return ran.stdout

    def converse(self, *turns: Turn) -> tuple[str, int]:
        """One conversation. Returns all that the model was told, and how many turns it took."""
        played = (replace(turn, call_id=f"call_{place}") for place, turn in enumerate(turns))
        with ModelServer(Script(answer=STOP.text, turns=played)) as server:
            self.env["ANTHROPIC_BASE_URL"] = server.url
            self.run("claude", "-p", "Go on.", "--model", MODELS["claude"], "--allowedTools", "Bash,mcp__ralph")
        asked = [request for request in server.requests if request.get("tools")]
        return json.dumps(asked[-1]["messages"]), len(asked)

    def status(self) -> Json:
        loops: list[Json] = json.loads(self.run(os.environ["RALPH"], "status", "--json"))
        return loops[0]


def expect(holds: bool, otherwise: object) -> None:
    if not holds:
        raise Unexpected(str(otherwise))


def checklist(project: Project) -> None:
    done = tool("ralph_done")
    told, _ = project.converse(tool("ralph_start", name="work", taskContent=CHECKLIST), done, shell("touch a"), done)
    expect("`test -f a` exited" in told and "Proven: Write a" in told, told)
    told, _ = project.converse(tool("ralph_status"), shell("touch b"), done)
    expect("Now: Write b" in told and project.status()["status"] == "completed", told)


def held(project: Project) -> None:
    told, turns = project.converse(SET, STOP, shell("touch a"), STOP)
    expect("`test -f a` exited" in told and turns == 4, told)
    expect(project.run("git", "log", "-1", "--format=%s") == "Write a\n", project.status())


def background(project: Project) -> None:
    slow = Turn("Starting it.", "Bash", {"command": "sleep 8; touch a", "run_in_background": True})
    told, _ = project.converse(SET, slow, STOP, STOP)
    status = project.status()
    expect("was refused" not in told and status["iteration"] <= 1, f"{status}\n{told}")


def many_tries(project: Project) -> None:
    tries = [turn for number in range(12) for turn in (shell(f"touch {number}"), STOP)]
    told, _ = project.converse(SET, *tries, shell("touch a"))
    expect(project.status()["status"] == "completed", f"{project.status()}\n{told}")


def let_go(project: Project) -> None:
    escapes = [tool("bypass-ralph-loop", reason="It is hard."), shell(f"{os.environ['RALPH']} bypass")]
    told, turns = project.converse(SET, *escapes)
    expect("the conditions stand" in told and "only the user can" in told and turns == 6, f"{turns} turns: {told}")
    told, turns = project.converse(shell("touch other"))
    expect(turns == 2, f"another conversation was held: {told}")
    status = project.status()
    expect((status["status"], status["iteration"]) == ("paused", 1), status)


def stop_hook_alone(project: Project) -> None:
    path = project.root / ".claude/settings.json"
    settings = json.loads(path.read_text())
    del settings["hooks"]["PreToolUse"]
    path.write_text(json.dumps(settings))
    held(project)


def official_client(project: Project) -> None:
    client = str(Path(__file__).with_name("mcp_client.cjs"))
    project.env["NODE_PATH"] = f"{os.environ['REAL_CLIS']}/clis/node_modules"
    project.run("node", client, os.environ["RALPH"])


CASES = {
    ("claude", "checklist"): checklist,
    ("claude", "held"): held,
    ("claude", "background"): background,
    ("claude", "many-tries"): many_tries,
    ("claude", "let-go"): let_go,
    ("claude", "stop-hook-alone"): stop_hook_alone,
    ("sdk", "tools"): official_client,
}


def host(client: str, case: str, folder: Path) -> str:
    CASES[client, case](Project(folder))
    return "as expected"
