#!/usr/bin/env python3
"""Plays a project's last commits as one plan with no checks, and says where the time outside the agent went.

The worker applies each commit at once, and the judge agrees with all. The clone is only read. Its tests run, so use one
that you trust.
"""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path

AGENT = """cat > /dev/null
if [ "$RALPH_ROLE" = worker ]; then git apply --binary "$0.$RALPH_TASK_ID"; else echo '{"done": true, "reason": "Agreed."}'; fi
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ralph", type=lambda path: Path(path).resolve())
    parser.add_argument("clone", type=lambda path: Path(path).resolve())
    parser.add_argument("--check", required=True, help="the project's tests")
    parser.add_argument("--tasks", type=int, default=20)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="ralph-night-") as name:
        folder = Path(name).resolve()
        root, agent, log = folder / "project", folder / "agent", folder / "runs.log"
        env = {"PATH": os.environ["PATH"], "HOME": name, "GIT_CONFIG_NOSYSTEM": "1"}
        (folder / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
        agent.write_text(AGENT)
        subprocess.run(["git", "clone", "-q", options.clone, root], env=env, check=True)

        def git(*words: str) -> bytes:
            return subprocess.run(["git", *words], cwd=root, env=env, check=True, stdout=subprocess.PIPE).stdout

        commits = git("rev-list", "--first-parent", "--reverse", f"-{options.tasks}", "HEAD").decode().split()
        tasks = []
        for commit in commits:
            Path(f"{agent}.{commit}").write_bytes(git("diff", "--binary", f"{commit}^", commit))
            tasks.append({"id": commit, "title": git("log", "-1", "--format=%s", commit).decode(), "passes": False})
        git("switch", "-qc", "night", f"{commits[0]}^")
        (root / "prd.json").write_text(json.dumps({"userStories": tasks}))

        check = f"date +%s.%N >> {shlex.quote(str(log))}; {options.check}"
        flags = ["--json", "--check", check, "--allow-write", str(log), "--agent", f"cmd:sh {shlex.quote(str(agent))}"]
        began = time.monotonic()
        ran = subprocess.run([options.ralph, "run", *flags], cwd=root, env=env, check=False, stdout=subprocess.PIPE)
        report(ran.stdout, [float(start) for start in log.read_text().split()], time.monotonic() - began)


def report(events: bytes, runs: list[float], rest: float) -> None:
    seconds: dict[str, float] = defaultdict(float)
    counts: dict[str, int] = defaultdict(int)
    gaps: dict[str, float] = defaultdict(float)
    last: tuple[str, float] | None = None
    for event in map(json.loads, events.splitlines()):
        end = datetime.fromisoformat(event["at"]).timestamp()
        if last and event["type"] not in ("gate.finished", "call.finished"):
            gaps[f"from {last[0]} to {event['type']}"] += end - last[1]
        last = event["type"], end
        if event["type"] == "loop.finished":
            print(f"{event['reason']}, in {rest:.0f} s, with {len(runs)} runs of the check")
        elif event["type"] in ("gate.finished", "call.finished") and event.get("role") != "judge":
            step = event.get("gate") or event["role"]
            seconds[step] += event["seconds"]
            counts[step] += sum(end - event["seconds"] <= start <= end for start in runs)
    for step, spent in seconds.items():
        print(f"  {step:12}{spent:8.1f} s {counts[step]:4} runs")
    print(f"  {'all else':12}{rest - sum(seconds.values()):8.1f} s {len(runs) - sum(counts.values()):4} runs")
    for gap, spent in sorted(gaps.items(), key=lambda gap: -gap[1])[:5]:
        print(f"  {spent:20.1f} s {gap}")


if __name__ == "__main__":
    main()
