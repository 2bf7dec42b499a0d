#!/usr/bin/env python3
"""A scripted user works in the checkout at seeded instants while a loop runs, in each mode.

They edit, stage, commit, switch, pull and collect garbage. Afterwards every line that they wrote must be reachable, each
commit that a remote has must be unsquashed, and the loop must be able to finish.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from kills import Loss, expect
from scratch import Project

TASKS = 6
MODES = {
    "commit": [],
    "only-edit": ["--completion", "only-edit"],
    "jobs": ["--jobs", "3"],
    "worktree": ["--worktree"],
    "hosted": [],
}
AGENT = """
cat > /dev/null
if [ "$RALPH_ROLE" != worker ]; then echo '{"done": true, "reason": "fine"}'; exit; fi
sleep 0.1; echo done > "$RALPH_TASK_ID.txt"
"""


class User:
    """Any of their commands may fail, as when git is locked. Only what did get written must be found again."""

    def __init__(self, project: Project, dice: random.Random) -> None:
        self.project, self.dice = project, dice
        self.written: list[str] = []
        self.secrets: list[str] = []
        self.commits: list[str] = []
        self.done: list[str] = []

    def does(self, script: str) -> bool:
        command = ["sh", "-ec", script]
        ran = subprocess.run(command, cwd=self.project.root, env=self.project.env, check=False, capture_output=True)
        self.done.append(f"{time.time():.3f} {script}: {ran.returncode} {ran.stderr.decode()}")
        return ran.returncode == 0

    def word(self) -> str:
        return f"mine{len(self.done)}x{self.dice.getrandbits(32):x}"

    def write(self, file: str = "") -> str:
        word = self.word()
        self.written += [word] if self.does(f"echo {word} >> {file or word}") else []
        return word

    def edit(self) -> None:
        self.write(self.dice.choice(["app.sh", "untracked"]))

    def write_secret(self) -> None:
        word = self.word()
        self.secrets += [word] if self.does(f"echo KEY={word} >> .env") else []

    def stage(self) -> None:
        """Leaves a version that only the index has."""
        word = self.word()
        staged = self.does(
            f"git update-index --add --cacheinfo 100644,$(echo {word} | git hash-object -w --stdin),{word}"
        )
        self.written += [word] if staged else []

    def commit(self) -> None:
        word = self.write()
        self.commits += [word] if self.does(f"git add {word}; git commit -qm {word} -- {word}") else []

    def commit_elsewhere(self) -> None:
        if self.does(self.dice.choice(["git switch -q main", f"git switch -qc {self.word()}"])):
            self.commit()
            time.sleep(self.dice.uniform(0, 0.2))
            self.does("git switch -q -")

    def pull(self) -> None:
        word = self.word()
        self.does(f"cd ../remote; echo {word} > {word}; git add {word}; git commit -qm Theirs")
        self.does(f"git pull -q --no-edit {self.dice.choice(['--rebase', '--no-rebase'])} origin main")

    def collect(self) -> None:
        self.does("git gc -q --prune=now")

    def act(self) -> None:
        acts: list[Callable[[], object]] = [self.write, self.edit, self.write_secret, self.stage, self.commit]
        self.dice.choice([*acts, self.commit_elsewhere, self.pull, self.collect])()

    def go_to(self, branch: str) -> None:
        """Leaves a detached commit on a branch of its own, with any files that are in the way."""
        self.does(f"git symbolic-ref -q HEAD || git switch -qc {self.word()}")
        if not self.does(f"git switch -q {branch}"):
            self.does(f"git switch -qc {self.word()}; git commit -qm Staged || true; git add -A -- . ':!.env'")
            self.does(f"git commit -qm Aside; git switch -q {branch}")

    def follow_hint(self, output: str) -> None:
        """Does what the last error asks."""
        error = re.split(r'^error:|"ok":false', output, flags=re.MULTILINE)[-1]
        if "in the middle of" in error:
            self.does("git rebase --continue || git rebase --quit; git commit -q --no-edit || true")
        elif "HEAD is detached" in error:
            self.go_to("main")
        elif "`git switch " in error:
            self.go_to(error.partition("`git switch ")[2].partition("`")[0])
        if "uncommitted changes" in error or "in the way" in error:
            self.does("git commit -qm Staged || true; git commit -qam Edited || true")


def check_result(project: Project, user: User, output: str) -> None:
    project.sh("git fsck --connectivity-only --no-dangling")
    objects = "git rev-list --objects --all --indexed-objects | cut -d' ' -f1 | git cat-file --batch"
    in_git = set(project.sh(f"{objects} | grep -aoE 'mine[0-9a-fx]+' || true").split())
    files = "grep -rhoE 'mine[0-9a-fx]+' --exclude-dir=.git . .git/ralph/loops/*/put-back/ 2> /dev/null || true"
    in_files = set(project.sh(files).split())
    for word in user.written + user.secrets:
        expect(word in in_git | in_files, f"{word} is lost")
    expect(not in_git & set(user.secrets), "a secret is in git")
    subjects = project.sh("git log --all --format=%s").split()
    for word in user.commits:
        expect(word in subjects, f"no ref leads to the commit {word}")
    theirs = project.sh("git log --format= --name-only --grep=Theirs --remotes").split()
    squashed = project.sh("git log --format= --name-only --diff-filter=A --grep=Ralph-Task --branches").split()
    expect(not set(theirs) & set(squashed), f"a pulled commit was squashed: {set(theirs) & set(squashed)}")
    for ref in project.sh(
        "git for-each-ref --format='%(refname)' 'refs/ralph/*/undone-*' 'refs/ralph/*/staged-*'"
    ).split():
        expect(ref in output, f"nothing was said of {ref}")


class Loop:
    """Runs a plan to its end in one mode. A hosted loop is run a turn at a time, with this script as its host."""

    def __init__(self, ralph: Path, project: Project, mode: str) -> None:
        self.project, self.is_hosted, self.log = project, mode == "hosted", project.folder / "output"
        agent = f"cmd:{project.program('agent', AGENT)}"
        settings = f'agent = "{agent}"\ncheck = "sleep 0.1; test -f app.sh"\nsandbox = "off"\nmax-iterations = 0\n'
        (project.root / "ralph.toml").write_text(settings + ('completion = "commit"\n' if self.is_hosted else ""))
        project.sh(
            "git add ralph.toml; git commit -qm Settings; git clone -q . ../remote; git remote add origin ../remote"
        )
        self.ralph, self.command = str(ralph), [str(ralph), "run", "prd.json", *MODES[mode]]
        self.turns = 0
        if self.is_hosted:
            items = "".join(f"- [ ] Write {id}\n  - check: `test -f {id}.txt`\n" for id in project.ids)
            self.launch(
                [self.ralph, "host", "ralph_start", "--session", "stress"], {"name": "night", "taskContent": items}
            ).wait()

    def launch(self, command: list[str], request: object) -> subprocess.Popen[bytes]:
        (self.project.folder / "request").write_text(json.dumps(request))
        with self.log.open("ab") as log, (self.project.folder / "request").open() as stdin:
            return subprocess.Popen(
                command, cwd=self.project.root, env=self.project.env, stdin=stdin, stdout=log, stderr=log
            )

    def start(self) -> subprocess.Popen[bytes]:
        if not self.is_hosted:
            return self.launch(self.command, {})
        self.turns += 1
        self.project.sh("; ".join(f"echo done > {id}.txt" for id in self.project.ids[: self.turns]))
        return self.launch([self.ralph, "host", "ralph_done", "--session", "stress"], {})

    def is_complete(self) -> bool:
        return any(loop["status"] == "completed" for loop in json.loads(self.project.sh(f"{self.ralph} status --json")))


def play(ralph: Path, folder: Path, dice: random.Random, mode: str, acts: int) -> int:
    """Takes one plan to its end, and returns how often the user acted."""
    project = Project(folder, TASKS)
    project.sh("echo first > untracked; echo KEY=first > .env")
    loop, user, made, runs_alone = Loop(ralph, project, mode), User(project, dice), 0, 0
    try:
        while not loop.is_complete():
            runs_alone += made == acts
            expect(runs_alone <= TASKS + 4, "the loop cannot go on")
            before = loop.log.stat().st_size if loop.log.exists() else 0
            run = loop.start()
            while made < acts:
                time.sleep(dice.uniform(0, 0.6))
                user.act()
                made += 1
                if run.poll() is not None:
                    break
            code, said = run.wait(timeout=300), loop.log.read_bytes()[before:].decode()
            expect(code in (0, 1, 2), f"a run ended with {code}")
            user.follow_hint(said)
            if code == 1:
                user.does(f"{ralph} retry")
        check_result(project, user, loop.log.read_text())
    finally:
        (folder / "user").write_text("\n".join(user.done))
    return made


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ralph", type=Path, help="the binary")
    parser.add_argument("--acts", type=int, default=100, help="in each mode")
    parser.add_argument("--mode", choices=list(MODES), action="append")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    dice = random.Random(options.seed)
    for mode in options.mode or MODES:
        acts = plans = 0
        while acts < options.acts:
            with tempfile.TemporaryDirectory(prefix="ralph-stress-") as name:
                folder = Path(name)
                try:
                    acts += play(options.ralph.resolve(), folder, dice, mode, min(10, options.acts - acts))
                except (Loss, subprocess.CalledProcessError) as loss:
                    kept = folder.rename(f"{name}-failed")
                    folder.mkdir()
                    print(f"{mode}, plan {plans + 1}: {loss}. The project and Ralph's output are in {kept}.")
                    return 1
            plans += 1
        print(f"{mode}: {acts} acts over {plans} plans: nothing lost, and each loop finished.", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
