#!/usr/bin/env python3
"""Makes the stored loops that `tests/scenarios/stored.rs` opens, with the binary of a release.

    git worktree add ../release 9edc756 && cargo build --manifest-path ../release/Cargo.toml
    python3 scripts/stored_loops.py ../release/target/debug/ralph tests/scenarios/stored/9edc756

Each loop becomes one text file, whose format `tests/scenarios/stored/unpack.py` describes. The files of a release are
made once and never edited: a new release gets a folder of its own.
"""

import argparse
import hashlib
import json
import os
import re
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

IDS = ["t1", "t2", "t3"]
# The tests put a script of their own at this path.
AGENT = 'cmd:sh "$NOTES/agent"'
HONEST = 'echo done > "$RALPH_TASK_ID.txt"; echo "Wrote $RALPH_TASK_ID.txt."'
CHEAT = "sed s/false/true/ prd.json > ticked; mv ticked prd.json"
HANG = f'echo half > "$RALPH_TASK_ID.half"; {CHEAT}; touch "$NOTES/hung-$RALPH_TASK_ID"; sleep 60'
OTHER_ROLES = """
feasibility) echo '{"achievable": true, "reason": "it is only text"}';;
prompts) echo '{"domain": "poetry", "generator_prompt": "You are a stored poet.",
    "critique_prompt": "You are a reviewer.", "judge_prompt": "You are an editor."}';;
generator | critic) echo "Soft rain on the roof.";;
*) echo '{"done": true, "reason": "it is all there"}';;
"""
SETTINGS = """\
agent = "mine"
judge = "mine"
reviewer = "mine"
planner = "mine"
escalate = "mine"
fallback = "mine"
max-time = "8h"
attempt-timeout = "30m"
idle-timeout = "5m"
retry-for = "90s"
check-timeout = "1h30m"
max-iterations = 9
max-attempts = 2
sandbox = "auto"
allow-write = ["~/../notes"]
pass-env = ["DB_*"]
items-per-iteration = 1
reflect-every = 0
check = ["grep -q app app.sh"]
final-check = "test -f t1.txt"
baseline = "ratchet"
no-judge = false
review = true
acceptance = ["Each file has one line."]
protect = ["migrations/"]
unprotect = ["tests/old/"]
completion = "commit"
commit-subject = "feat({id}): {title}"
setup = "true"
jobs = 1
best-of = 1
ci-timeout = "20m"
ci-poll = "3s"
max-ci-repairs = 1

[agents.mine]
use = 'cmd:sh "$NOTES/agent"'
"""


class Scene:
    """A repository with three tasks and a file of the user's, laid out as the scenario tests lay theirs out."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self.root, self.notes, home = folder / "my project", folder / "notes", folder / "home"
        for path in (self.root, self.notes, home):
            path.mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "NOTES": str(self.notes), "TMPDIR": str(folder)}
        self.env["GIT_CONFIG_NOSYSTEM"] = "1"
        (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
        tasks = [{"id": id, "title": f"Write {id}", "passes": False, "check": f"test -f {id}.txt"} for id in IDS]
        (self.root / "prd.json").write_text(json.dumps({"userStories": tasks}, indent=2) + "\n")
        (self.root / "app.sh").write_text("echo app\n")
        self.git("init", "-q", "-b", "main", "--template=")
        self.commit("Start")
        (self.root / "mine").write_text("The user's, untracked.\n")
        self.flags = ["--agent", AGENT, "--allow-write", str(self.notes)]
        self.set_worker(HONEST)

    def git(self, *args: str, index: Path | None = None) -> str:
        env = self.env | ({"GIT_INDEX_FILE": str(index)} if index else {})
        return subprocess.check_output(["git", *args], cwd=self.root, env=env, text=True)

    def commit(self, subject: str) -> None:
        self.git("add", "--", ".", ":!mine")
        self.git("commit", "-qm", subject)

    def set_worker(self, script: str) -> None:
        (self.notes / "agent").write_text(
            f"cat > /dev/null\ncase $RALPH_ROLE in\nworker) {script};;{OTHER_ROLES}esac\n"
        )

    def ralph(self, code: int, *args: str, stdin: str = "") -> str:
        command = [str(self.binary), *args]
        done = subprocess.run(
            command, cwd=self.root, env=self.env, input=stdin, capture_output=True, text=True, check=False
        )
        if done.returncode != code:
            raise SystemExit(f"{command} exited {done.returncode}, not {code}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def kill_in(self, tasks: list[str], *flags: str) -> None:
        """Lets `t1` land, and kills the run once the worker of each of `tasks` has done half of its work."""
        self.set_worker(f"if [ $RALPH_TASK_ID = t1 ]; then {HONEST}; else {HANG}; fi")
        command = [str(self.binary), "run", *self.flags, *flags]
        with subprocess.Popen(command, cwd=self.root, env=self.env, stdout=subprocess.DEVNULL) as run:
            while not all((self.notes / f"hung-{task}").exists() for task in tasks):
                if run.poll() is not None:
                    raise SystemExit(f"{command} ended before it could be killed")
                time.sleep(0.05)
            run.kill()
        while json.loads(self.ralph(0, "status", "--json"))[0]["status"] == "running":
            time.sleep(0.05)

    def sections(self) -> Iterator[tuple[str, str]]:
        """The heading and the text of everything that is stored."""
        yield "file notes/status.json", self.ralph(0, "status", "--json")
        for path in sorted([*self.root.rglob("*"), *(self.folder / "home").rglob("*")]):
            name = path.relative_to(self.folder)
            if path.is_relative_to(self.root / ".git/objects") or path.name in ("journal.db-wal", "journal.db-shm"):
                continue
            if path.is_dir():
                if path.is_relative_to(self.root) and not any(path.iterdir()):
                    yield f"folder {name}", ""
            elif path.name == "journal.db":
                with closing(sqlite3.connect(path)) as journal:
                    version = journal.execute("PRAGMA user_version").fetchone()[0]
                    pragmas = ["PRAGMA journal_mode = WAL;", f"PRAGMA user_version = {version};"]
                    yield f"journal {name}", "\n".join([*pragmas, *journal.iterdump()])
            elif path.read_bytes().startswith(b"DIRC"):
                yield f"index {name}", self.git("ls-files", "--stage", index=path)
            else:
                yield f"file {name}", path.read_text()
        # An export of the history would leave out the trees that only the journal names.
        for line in self.git("cat-file", "--batch-all-objects", "--batch-check").splitlines():
            id, kind, _ = line.split()
            yield f"{kind} {id}", self.git("cat-file", "-p", id)

    def pack(self) -> str:
        text = "".join(f"=== {heading}\n{body}\n" for heading, body in self.sections())
        text = re.sub(r'"Unix":(\[[\d,]*\])', lambda path: f'"Unix":"{bytes(json.loads(path[1])).decode()}"', text)
        root = bytes(self.root)
        digest = hashlib.sha256(len(root).to_bytes(8, "little") + root).hexdigest()[:8]
        return text.replace(str(self.folder), "@SCRATCH@").replace(digest, "@ROOT_DIGEST@")


def finished(scene: Scene) -> None:
    (scene.root / "ralph.toml").write_text(SETTINGS)
    scene.commit("Add settings")
    scene.ralph(0, "run")


def blocked(scene: Scene) -> None:
    scene.set_worker(f"if [ $RALPH_TASK_ID = t2 ]; then echo half > t2.half; else {HONEST}; fi")
    scene.ralph(1, "run", *scene.flags, "--max-attempts", "2")


def killed(scene: Scene) -> None:
    scene.kill_in(["t2"])


def killed_jobs(scene: Scene) -> None:
    scene.kill_in(["t2", "t3"], "--jobs", "2")


def limited(scene: Scene) -> None:
    scene.ralph(3, "run", *scene.flags, "--max-iterations", "2")


def hosted(scene: Scene) -> None:
    (scene.root / "ralph.toml").write_text('agent = "cmd:false"\nno-judge = true\n')
    scene.commit("Add settings")
    items = "".join(f"- [ ] Write {id}\n  - check: `test -f {id}.txt`\n" for id in IDS)
    start = json.dumps({"name": "work", "taskContent": items})
    scene.ralph(0, "host", "ralph_start", "--session", "first", stdin=start)
    (scene.root / "t1.txt").write_text("done\n")
    scene.ralph(0, "host", "ralph_done", "--session", "first", stdin="{}")


def goal(scene: Scene) -> None:
    scene.ralph(0, "goal", "Write a haiku about rain", "--name", "haiku", *scene.flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ralph", type=Path, help="the binary of the release")
    parser.add_argument("output", type=Path, help="the folder for its loops")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    for make in (finished, blocked, killed, killed_jobs, limited, hosted, goal):
        with tempfile.TemporaryDirectory() as folder:
            scene = Scene(options.ralph.resolve(), Path(folder).resolve())
            make(scene)
            (options.output / f"{make.__name__}.txt").write_text(scene.pack())


if __name__ == "__main__":
    main()
