#!/usr/bin/env python3
"""Times `status`, `watch` and `report` on a journal of 10,000 attempts, and `status` on a plan of 10,000 tasks.

One task is run for real, with a failed attempt and then one that lands. Its events are copied for 5,000 tasks.
"""

import argparse
import fcntl
import json
import os
import pty
import sqlite3
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from select import select

from scratch import Project, cpu_seconds

TASKS = 5000
IDLE_SECONDS = 30
AGENT = 'cat > /dev/null; echo "Working on it."; [ "$RALPH_ATTEMPT" = 1 ] && echo x >> app.sh || echo done > t1.txt'


def lengthen(journal: Path) -> None:
    db = sqlite3.connect(journal)
    events = [json.loads(body) for (body,) in db.execute("SELECT body FROM events ORDER BY seq")]
    kinds = [event["type"] for event in events]
    first, last = kinds.index("loop.started") + 1, kinds.index("commit.landed") + 1
    plan = events[kinds.index("plan.read")]
    plan["tasks"] = [json.loads(json.dumps(plan["tasks"][0]).replace("t1", f"t{n + 1}")) for n in range(TASKS)]
    bodies = [json.dumps(event) for event in events[:first]]
    for n in range(TASKS):
        for event in events[first:last]:
            later = {"iteration": event["iteration"] + 2 * n} if "iteration" in event else {}
            bodies.append(json.dumps(event | later).replace("t1", f"t{n + 1}"))
    bodies += [json.dumps(event) for event in events[last:]]
    with db:
        db.execute("DELETE FROM events")
        db.executemany("INSERT INTO events (loop, body) VALUES (1, ?)", [(body,) for body in bodies])
    db.close()


def time_command(project: Project, command: list[str]) -> float:
    began = time.monotonic()
    subprocess.run(command, cwd=project.root, env=project.env, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def time_fresh_status(project: Project, ralph: str) -> float:
    """As when a running loop has only just recorded an event."""
    db = sqlite3.connect(project.root / ".git/ralph/journal.db")
    with db:
        db.execute("DELETE FROM summaries")
    db.close()
    return time_command(project, [ralph, "status"])


def time_running_status(project: Project, ralph: str) -> float:
    """The first look during each of 7 attempts, 2 s after it began."""
    called = project.folder / "called"
    agent = project.program("waiting", f"cat > /dev/null; touch {called}; while [ -e {called} ]; do sleep 0.1; done")
    flags = ["--agent", f"cmd:{agent}", "--sandbox", "off", "--max-iterations", "7", "--reflect-every", "0"]
    quiet, times = subprocess.DEVNULL, []
    with subprocess.Popen([ralph, "run", *flags], cwd=project.root, env=project.env, stdout=quiet, stderr=quiet) as run:
        while run.poll() is None:
            time.sleep(0.1)
            if called.exists():
                time.sleep(2)
                times.append(time_command(project, [ralph, "status"]))
                called.unlink()
    return statistics.median(times)


@contextmanager
def dashboard(project: Project, ralph: str) -> Iterator[tuple[int, int]]:
    """The process id and the terminal of `ralph watch`, once it has drawn its first frame."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    env, screen = project.env | {"TERM": "xterm-256color"}, b""
    watch = subprocess.Popen([ralph, "watch"], cwd=project.root, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    try:
        while str(TASKS).encode() not in screen:
            screen += os.read(ours, 65536)
        yield watch.pid, ours
    finally:
        watch.kill()
        watch.wait()
        os.close(ours)


def time_first_frame(project: Project, ralph: str) -> float:
    began = time.monotonic()
    with dashboard(project, ralph):
        return time.monotonic() - began


def idle_share(project: Project, ralph: str) -> float:
    """The share of a core that the dashboard takes while nothing happens."""
    with dashboard(project, ralph) as (pid, terminal):
        before, end = cpu_seconds(pid), time.monotonic() + IDLE_SECONDS
        while (left := end - time.monotonic()) > 0:
            if select([terminal], [], [], left)[0]:
                os.read(terminal, 65536)
        return (cpu_seconds(pid) - before) / IDLE_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ralph", type=Path, help="the binary")
    ralph = str(parser.parse_args().ralph.resolve())
    with tempfile.TemporaryDirectory(prefix="ralph-views-") as name:
        project = Project(Path(name), 2 * TASKS)
        run = [ralph, "run", "--agent", f"cmd:{project.program('agent', AGENT)}", "--max-iterations", "2"]
        if subprocess.run(run, cwd=project.root, env=project.env, check=False, capture_output=True).returncode != 3:
            raise SystemExit("The run of the long plan did not end at its limit.")
        times = [time_command(project, [ralph, "status"]) * 1000 for _ in range(7)]
        print(f"status, on a plan of {2 * TASKS} tasks: {statistics.median(times):.0f} ms, {times[0]:.0f} at first")
        seconds = statistics.median(time_fresh_status(project, ralph) for _ in range(7))
        print(f"the same, after a new event: {seconds * 1000:.0f} ms")
        print(f"the same, while an agent works: {time_running_status(project, ralph) * 1000:.0f} ms")
    with tempfile.TemporaryDirectory(prefix="ralph-views-") as name:
        project = Project(Path(name), 1)
        time_command(project, [ralph, "run", "--agent", f"cmd:{project.program('agent', AGENT)}", "--sandbox", "off"])
        lengthen(project.root / ".git/ralph/journal.db")
        print(f"status, with no checkpoint yet: {time_command(project, [ralph, 'status']) * 1000:.0f} ms")
        report = project.folder / "report.html"
        views: dict[str, Callable[[], float]] = {
            "status": lambda: time_command(project, [ralph, "status"]),
            "status, after a new event": lambda: time_fresh_status(project, ralph),
            "watch, to its first frame": lambda: time_first_frame(project, ralph),
            "report": lambda: time_command(project, [ralph, "report", "--output", str(report)]),
        }
        for label, once in views.items():
            print(f"{label}: {statistics.median(once() for _ in range(7)) * 1000:.0f} ms")
        print(f"the report has {report.stat().st_size / 1e6:.1f} MB")
        print(f"watch, idle: {idle_share(project, ralph):.2%} of a core")


if __name__ == "__main__":
    main()
