#!/usr/bin/env python3
"""Times 32 tasks with `--jobs 8`, and Ralph's peak memory: tasks of 2 s, or instant ones in a large repository."""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from scratch import Project

TASKS = 32
AGENT = 'cat > /dev/null; sleep 2; echo done > "$RALPH_TASK_ID.txt"'


def measure(ralph: Path, flags: list[str]) -> tuple[float, float]:
    """The seconds that one run takes, and the most megabytes that Ralph's own process held."""
    with tempfile.TemporaryDirectory(prefix="ralph-jobs-") as name:
        project = Project(Path(name), TASKS)
        command = [str(ralph), "run", "--agent", f"cmd:{project.program('agent', AGENT)}", "--reflect-every", "0"]
        began, kilobytes = time.monotonic(), 0
        quiet = subprocess.DEVNULL
        run = subprocess.Popen(command + flags, cwd=project.root, env=project.env, stdout=quiet, stderr=quiet)
        while run.poll() is None:
            peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{run.pid}/status").read_text())
            kilobytes = int(peak[1]) if peak else kilobytes
            time.sleep(0.02)
        seconds = time.monotonic() - began
        if run.returncode != 0 or project.ticked() != project.ids:
            raise SystemExit(f"The run with {flags} ended with {run.returncode}, and ticked {project.ticked()}.")
        return seconds, kilobytes / 1024


def among_many_files(ralph: Path, files: int) -> None:
    """Eight jobs should take no longer than one job and eight checkouts."""
    with tempfile.TemporaryDirectory(prefix="ralph-jobs-") as name:
        project = Project(Path(name), TASKS)
        project.fill(files)
        agent = project.program("agent", AGENT.replace("sleep 2; ", ""))
        run = f"'{ralph}' run --agent cmd:{agent} --reflect-every 0 --sandbox required"
        checkouts = "for n in 1 2 3 4 5 6 7 8; do git worktree add -q --detach ../copy$n || exit; done"
        seconds = {}
        for label, command in {
            "one checkout": "git worktree add -q --detach ../copy",
            "one job": f"{run} --name one",
            "eight checkouts and then one job": f"{checkouts}; {run} --name after",
            "eight jobs": f"{run} --name eight --jobs 8",
        }.items():
            project.sh("git switch -q main && sync")
            began = time.monotonic()
            project.sh(command)
            seconds[label] = time.monotonic() - began
            print(f"{label}: {seconds[label]:.1f} s", flush=True)
        print(f"one job and eight times one checkout: {seconds['one job'] + 8 * seconds['one checkout']:.1f} s")
        began = time.monotonic()
        while any(project.folder.glob(".local/state/ralph/worktrees/*/trash")):
            time.sleep(0.1)
        print(f"deleting in the background, after Ralph had ended: {time.monotonic() - began:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ralph", type=Path, help="the binary")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--files", type=int, help="time instant tasks among so many files instead")
    options = parser.parse_args()
    if options.files:
        return among_many_files(options.ralph.resolve(), options.files)
    for flags in (["--sandbox", "off"], ["--sandbox", "required"], ["--sandbox", "off", "--check", "sleep 1"]):
        runs = [measure(options.ralph.resolve(), ["--jobs", "8", *flags]) for _ in range(options.runs)]
        seconds, megabytes = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
        print(f"--jobs 8 {' '.join(flags)}: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
