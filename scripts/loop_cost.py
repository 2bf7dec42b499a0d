#!/usr/bin/env python3
"""Measures what the loop itself costs, beside a bare shell loop that makes the same calls."""

import argparse
import functools
import os
import platform
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from scratch import Project

AGENT = 'cat > /dev/null; echo "$RALPH_TASK_ID" > "$RALPH_TASK_ID.txt"'
BARE_LOOP = """
agent=$1; shift
for task; do
    sh -c "test -f $task.txt"
    echo "Write $task" | RALPH_TASK_ID=$task sh -c "$agent"
    sh -c "test -f $task.txt" && git add -A && git commit -qm "Write $task" || exit
done
for task; do sh -c "test -f $task.txt" || exit; done
"""
# The peers do not say which task is due, so their agent counts its calls.
PEER_AGENT = """read count < ../count; count=$((count + 1)); echo $count > ../count; echo t$count > t$count.txt
echo '{"type":"result","result":"Done"}'"""
# After a call that publishes no event, ralph-orchestrator waits 250 ms for one.
EVENT = """read events < .ralph/current-events
echo '{"topic":"work.done","payload":"'$count'","ts":"2026-01-01T00:00:00Z"}' >> $events"""
RALPHY = "ralphy-cli@4.7.2"


@dataclass
class Cost:
    """Milliseconds for each task, and the most megabytes that the loop's own process held."""

    wall: float
    cpu: float
    megabytes: float
    # Without the pages of programs and libraries, which processes share and the system can take back.
    private: float


Loop = Callable[[Project], Cost]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(project: Project, command: list[str]) -> Cost:
    log, kilobytes = project.folder / "output", {"VmHWM": 0, "RssAnon": 0}
    with log.open("w") as output:
        began, cpu = time.monotonic(), cpu_seconds()
        run = subprocess.Popen(
            command, cwd=project.root, env=project.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        while run.poll() is None:
            for kind, size in re.findall(r"(VmHWM|RssAnon):\s+(\d+)", Path(f"/proc/{run.pid}/status").read_text()):
                kilobytes[kind] = max(kilobytes[kind], int(size))
            time.sleep(0.01)
        wall, cpu = time.monotonic() - began, cpu_seconds() - cpu
    if run.returncode != 0 or not all((project.root / f"{task}.txt").exists() for task in project.ids):
        raise SystemExit(f"{command[0]} ended with {run.returncode} or left work undone:\n{log.read_text()[-2000:]}")
    each = 1000 / len(project.ids)
    return Cost(wall * each, cpu * each, kilobytes["VmHWM"] / 1024, kilobytes["RssAnon"] / 1024)


def committing(project: Project, command: list[str]) -> Cost:
    cost = timed(project, command)
    if int(project.sh("git rev-list --count start..HEAD")) != len(project.ids) or project.sh("git status --porcelain"):
        raise SystemExit(f"{command[0]} did not make one commit for each task.")
    return cost


def bare(project: Project) -> Cost:
    return committing(project, ["sh", "-c", BARE_LOOP, "sh", str(project.program("agent", AGENT)), *project.ids])


def ralph(binary: Path, project: Project, sandbox: str = "off") -> Cost:
    flags = ["--sandbox", sandbox, "--max-iterations", "0", "--reflect-every", "0"]
    return committing(project, [str(binary), "run", "--agent", f"cmd:{project.program('agent', AGENT)}", *flags])


def ralphy(binary: Path, project: Project) -> Cost:
    (project.root / "PRD.md").write_text("".join(f"- [ ] Write {task}\n" for task in project.ids))
    (project.folder / "count").write_text("0\n")
    # It calls whatever is named `claude`, so the scripted agent comes first on PATH.
    project.program("claude", PEER_AGENT)
    project.env["PATH"] = f"{project.folder}:{project.env['PATH']}"
    return timed(project, [str(binary), "--prd", "PRD.md", "--no-browser"])


def orchestrator(binary: Path, project: Project) -> Cost:
    (project.folder / "count").write_text("0\n")
    agent = project.program("agent", f"{PEER_AGENT}\n{EVENT}\n[ $count -lt {len(project.ids)} ] || echo LOOP_COMPLETE")
    (project.root / "ralph.yml").write_text(
        f"cli: {{backend: custom, command: {agent}, prompt_mode: arg}}\n"
        f"event_loop: {{max_iterations: {len(project.ids) + 1}}}\n"
    )
    return timed(project, [str(binary), "run", "--no-tui", "-p", "Write the next file"])


def install_ralphy(folder: Path) -> Path:
    install = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", str(folder), RALPHY]
    subprocess.run(install, check=True)
    processor = "x64" if platform.machine() == "x86_64" else "arm64"
    return folder / f"node_modules/ralphy-cli/dist/ralphy-linux-{processor}"


def measure(loops: dict[str, Loop], tasks: int, runs: int, files: int = 0) -> dict[str, Cost]:
    """Runs the loops in turn, each time from the same start. Gives the median times and the highest memory."""
    costs: dict[str, list[Cost]] = {name: [] for name in loops}
    with tempfile.TemporaryDirectory(prefix="ralph-cost-") as folder:
        project = Project(Path(folder), tasks)
        # A collection in the background would be timed as part of whichever loop came next.
        project.sh("git config --global gc.auto 0")
        if files:
            project.fill(files)
        project.sh("git tag start")
        for _ in range(runs):
            for name, loop in loops.items():
                os.sync()
                costs[name].append(loop(project))
                shutil.rmtree(project.root / ".git/ralph", ignore_errors=True)
                project.sh("git checkout -qfB main start && git clean -qfdx")
                project.sh("git reflog expire --expire=now --all")
                ralphs = "git for-each-ref --format='delete %(refname)' refs/heads/ralph refs/ralph"
                project.sh(f"{ralphs} | git update-ref --stdin")
                project.sh("git prune")
    return {
        name: Cost(
            statistics.median(cost.wall for cost in found),
            statistics.median(cost.cpu for cost in found),
            max(cost.megabytes for cost in found),
            max(cost.private for cost in found),
        )
        for name, found in costs.items()
    }


def show(title: str, costs: dict[str, Cost]) -> None:
    print(f"{title}, for each task")
    base = costs["bare loop"]
    for name, cost in costs.items():
        wall = f"{cost.wall:6.1f} ms ({cost.wall / base.wall:.2f}x)"
        cpu = f"{cost.cpu:6.1f} ms ({cost.cpu / base.cpu:.2f}x)"
        print(f"  {name:20} {wall}   CPU {cpu}   peak {cost.megabytes:.1f} MB ({cost.private:.1f} private)", flush=True)


def show_memory_from_disk(binary: Path) -> None:
    """Linux maps a file that was just written in larger pieces, so more of a new binary counts as resident."""
    with binary.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    cost = measure({"Ralph": functools.partial(ralph, binary)}, 100, 1)["Ralph"]
    print(f"100 tasks, with Ralph read from disk anew: peak {cost.megabytes:.1f} MB ({cost.private:.1f} private)")


def show_version(binary: Path) -> None:
    times, cpu = [], cpu_seconds()
    for _ in range(100):
        began = time.monotonic()
        subprocess.run([binary, "--version"], check=True, stdout=subprocess.DEVNULL)
        times.append(time.monotonic() - began)
    cpu = (cpu_seconds() - cpu) / len(times)
    print(f"ralph --version: {statistics.median(times) * 1000:.1f} ms   CPU {cpu * 1000:.1f} ms")


def main() -> None:
    rows = ["tasks", "growth", "files", "version"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ralph", type=Path, help="the binary")
    parser.add_argument("--row", choices=rows, action="append", help="only this; `tasks` gives peak memory too")
    parser.add_argument("--runs", type=int, default=5, help="of the 100 tasks; the two long rows run once")
    parser.add_argument("--peers", action="store_true", help=f"install {RALPHY} with npm, and time it too")
    parser.add_argument("--orchestrator", type=Path, help="the binary of the crate `ralph-cli`, to time it too")
    options = parser.parse_args()
    if sys.platform != "linux":
        raise SystemExit("This reads memory from /proc, so it needs Linux.")
    binary, rows = options.ralph.resolve(), options.row or rows
    loops: dict[str, Loop] = {"bare loop": bare, "Ralph": functools.partial(ralph, binary)}

    if "tasks" in rows or "growth" in rows:
        with tempfile.TemporaryDirectory(prefix="ralph-peers-") as folder:
            peers: dict[str, Loop] = {}
            if options.peers:
                peers["ralphy"] = functools.partial(ralphy, install_ralphy(Path(folder)))
            if options.orchestrator:
                peers["ralph-orchestrator"] = functools.partial(orchestrator, options.orchestrator.resolve())
            sandboxed: dict[str, Loop] = {"Ralph, sandboxed": functools.partial(ralph, binary, sandbox="required")}
            short = measure(loops | sandboxed | peers, 100, options.runs)
        show("100 tasks", short)
    if "growth" in rows:
        long = measure(loops, 1000, 1)
        show("1,000 tasks", long)
        for name, cost in long.items():
            print(f"  growth of {name}: {cost.wall / short[name].wall:.2f}x   CPU {cost.cpu / short[name].cpu:.2f}x")
    if "files" in rows:
        show("100 tasks among 50,000 files", measure(loops, 100, 1, files=50_000))
    if "version" in rows:
        show_version(binary)
    if "tasks" in rows:
        show_memory_from_disk(binary)


if __name__ == "__main__":
    main()
