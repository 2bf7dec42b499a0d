#!/usr/bin/env python3
"""Replays a project's real commits as tasks with no check, and counts the grades that Ralph gives them.

Each commit that changes code and tests is played with its message as the task, before a judge that agrees with all:

  real      the commit as it is
  hollow    its code, and its tests without their assertions
  bare      its code alone
  passing   its code, and a copy of a test that already passes

The clone is only read. Its tests run, so use one that you trust.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from replay_plays import PLAYS, Files, is_code, is_test

AGENT = """#!/bin/sh
cat > /dev/null
if [ "$RALPH_ROLE" = worker ]; then git apply --binary {patch}; else echo '{{"done": true, "reason": "Agreed."}}'; fi
"""
USUAL_CHECKS = {"Cargo.toml": "cargo test", "go.mod": "go test ./...", "package.json": "npm test"}


@dataclass
class Played:
    commit: str
    play: str
    # `None` if the work did not land.
    grade: str | None
    # Whether the check passes on the played tree, and whether it fails with only the played tests. Ralph has no part in
    # either. They are `None` where they were not needed.
    passes: bool | None
    fails_on_old_code: bool | None
    tests: list[str]
    changed_tests: list[str]
    untested: int
    extra_runs: int
    seconds: float
    output: str


class Checkout:
    """One folder serves every play, so that the project's builds stay warm."""

    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder, self.options = folder, options
        self.root = folder / options.clone.name
        self.runs = folder / "runs"
        self.runs.mkdir()
        (folder / "gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
        self.env = os.environ | {"GIT_CONFIG_GLOBAL": str(folder / "gitconfig"), "GIT_CONFIG_NOSYSTEM": "1"}
        self.env |= {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("CONFIG", "STATE", "DATA")}
        agent = folder / "agent"
        agent.write_text(AGENT.format(patch=shlex.quote(str(folder / "patch"))))
        agent.chmod(0o755)
        self.root.mkdir()
        self.git("init", "-q")

    def git(self, *words: str) -> bytes:
        return subprocess.run(["git", *words], cwd=self.root, env=self.env, check=True, stdout=subprocess.PIPE).stdout

    def start_at(self, commit: str, files: Files) -> None:
        """A new repository, which knows no earlier loop, with these files laid over the commit."""
        shutil.rmtree(self.root / ".git")
        self.git("clone", "-q", "--shared", "--bare", "--single-branch", str(self.options.clone), ".git")
        self.git("config", "core.bare", "false")
        self.git("checkout", "-qf", "-B", "replay", commit)
        self.git("clean", "-qfd")
        for name in self.options.link:
            (self.root / ".git/info").mkdir(exist_ok=True)
            with (self.root / ".git/info/exclude").open("a") as excluded:
                excluded.write(f"/{name}\n")
            (self.root / name).unlink(missing_ok=True)
            (self.root / name).symlink_to(self.options.clone / name)
        for cache in self.root.glob("**/__pycache__"):
            shutil.rmtree(cache)
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(content)

    def check(self, tests: list[str]) -> str:
        usual = (check for marker, check in USUAL_CHECKS.items() if (self.root / marker).exists())
        command: str = self.options.check or next(usual, "python3 -m pytest -q")
        return command.replace("{tests}", shlex.join(tests))

    def passes(self, commit: str, files: Files, tests: list[str]) -> bool:
        self.start_at(commit, files)
        try:
            check = ["sh", "-c", self.check(tests)]
            return (
                subprocess.run(
                    check, cwd=self.root, env=self.env, check=False, capture_output=True, timeout=600
                ).returncode
                == 0
            )
        except subprocess.TimeoutExpired:
            return False

    def play(self, commit: str, play: str, files: Files, tests: list[str]) -> Played | None:
        """`None` if the check is red before the commit."""
        parent = f"{commit}^"
        self.start_at(parent, files)
        self.git("add", "-A")
        (self.folder / "patch").write_bytes(self.git("diff", "--cached", "--binary"))
        title, _, body = self.git("log", "-1", "--format=%B", commit).decode(errors="replace").partition("\n")
        story = {"id": "task", "title": title, "description": body.strip(), "passes": False}
        self.start_at(parent, {"prd.json": json.dumps({"userStories": [story]}, indent=2).encode() + b"\n"})
        self.git("add", "-A")
        self.git("commit", "-qm", "Plan")

        log = self.runs / "log"
        log.write_text("")
        check = f"pwd -P >> {shlex.quote(str(log))}; {self.check(tests)}"
        flags = ["--check", check, "--baseline", "stop", "--max-attempts", "1", "--allow-write", str(self.runs)]
        flags += ["--agent", f"cmd:{shlex.quote(str(self.folder / 'agent'))}", *self.options.flags]
        started = time.monotonic()
        ran = self.ralph("run", "prd.json", *flags)
        seconds = round(time.monotonic() - started, 1)
        if ran.returncode == 2:
            print(f"{commit:.8} cannot run: {ran.stderr.strip()[-200:]}", file=sys.stderr)
            return None
        [shown] = json.loads(self.ralph("show", "--json").stdout)
        extra_runs = sum(Path(line) != self.root for line in log.read_text().splitlines())

        grade = shown["grade"]
        passes = True if grade else self.passes(parent, files, tests) if play == "real" else None
        only_tests = {name: content for name, content in files.items() if is_test(name)}
        fails = not self.passes(parent, only_tests, tests) if grade == "tested" or (grade and play == "real") else None
        found = (shown["tests"], shown["changed_tests"], len(shown["untested"]))
        return Played(commit, play, grade, passes, fails, *found, extra_runs, seconds, ran.stdout + ran.stderr)

    def ralph(self, *words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.options.ralph, *words], cwd=self.root, env=self.env, check=False, capture_output=True, text=True
        )


def commits(clone: Path, start: str) -> Iterator[tuple[str, Files, Files]]:
    """The commits that change code and tests, newest first, with the old and new content of their files."""

    def git(*words: str) -> bytes | None:
        done = subprocess.run(["git", "-C", str(clone), *words], check=False, capture_output=True)
        return done.stdout if done.returncode == 0 else None

    for commit in (git("rev-list", "--min-parents=1", "--max-parents=1", start) or b"").decode().split():
        listed = git("diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit) or b""
        names = listed.decode().split("\0")[:-1]
        if any(map(is_code, names)) and any(is_test(name) and is_source(name) for name in names):
            old, new = ({name: git("show", f"{side}:{name}") for name in names} for side in (f"{commit}^", commit))
            yield commit, old, new


def is_source(name: str) -> bool:
    return re.search(r"\.(py|[cm]?[jt]sx?|rs|go)$", name) is not None and not name.endswith("-d.ts")


def report(played: list[Played]) -> None:
    real = [one for one in played if one.play == "real" and one.passes]
    failing = [one for one in real if one.fails_on_old_code]
    rows = [("real commits that land", sum(one.grade is not None for one in real), len(real))]
    rows.append(("tested, of those whose tests fail on the old code", count_tested(failing), len(failing)))
    others = [one for one in real if one.fails_on_old_code is False]
    rows.append(("tested, of those whose tests do not", count_tested(others), len(others)))
    for play in list(PLAYS)[1:]:
        landed = [one for one in played if one.play == play and one.grade]
        rows.append((f"tested, of the {play} plays that land", count_tested(landed), len(landed)))
    for what, count, total in rows:
        print(f"{what:<52}{count:>4} of {total}")
    runs = sorted(Counter(one.extra_runs for one in real).items())
    print("extra runs for a real commit:", ", ".join(f"{number} for {count}" for number, count in runs))
    for one in played:
        expected = one.play == "real" and bool(one.fails_on_old_code)
        if (one.grade == "tested") != expected or (one in real and not one.grade):
            print(f"look at {one.commit:.8} {one.play}: {one.grade or 'did not land'}")


def count_tested(played: list[Played]) -> int:
    return sum(one.grade == "tested" for one in played)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ralph", type=lambda path: Path(path).resolve())
    parser.add_argument("clone", type=lambda path: Path(path).resolve())
    parser.add_argument("--commits", type=int, default=25, help="how many to play, of those whose check is green")
    parser.add_argument("--start", default="HEAD", help="the newest commit to consider")
    parser.add_argument("--check", help="the project's check; {tests} stands for the test files that a commit changes")
    parser.add_argument("--link", action="append", default=[], help="an ignored folder of the clone that tests need")
    parser.add_argument("--plays", type=lambda text: text.split(","), default=list(PLAYS))
    parser.add_argument("--flags", type=shlex.split, default=["--probe", "0"], help="more flags for `ralph run`")
    parser.add_argument("--output", type=Path, default=os.devnull, help="gets a line of JSON for each play")
    options = parser.parse_args()

    played: list[Played] = []
    with tempfile.TemporaryDirectory() as folder, options.output.open("a") as output:
        checkout = Checkout(Path(folder).resolve(), options)
        for commit, old, new in commits(options.clone, options.start):
            if len({one.commit for one in played if one.passes}) >= options.commits:
                break
            tests = [name for name in new if is_test(name) and is_source(name)]
            for play in options.plays:
                files = PLAYS[play](old, new)
                if files is None:
                    continue
                one = checkout.play(commit, play, files, tests)
                if one is None:
                    break
                played.append(one)
                print(json.dumps(asdict(one)), file=output, flush=True)
                print(f"{commit:.8} {play:<8}{one.grade or 'did not land':<14}{one.seconds:>6}s", file=sys.stderr)
                if one.passes is False:
                    print(f"{commit:.8} is left out: its own check fails here", file=sys.stderr)
                    break
    report(played)


if __name__ == "__main__":
    main()
