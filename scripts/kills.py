"""Sends SIGKILL to a `ralph` command at seeded instants, and starts it again each time.

Half of the kills hit Ralph alone. The others hit it together with every process below it, git included.
"""

import contextlib
import os
import random
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from scratch import Project


class Loss(Exception):
    """A promise was broken."""


def expect(holds: bool, what: str) -> None:
    if not holds:
        raise Loss(what)


def family(pid: int) -> list[int]:
    """`pid` and its descendants, parents first."""
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], check=True, capture_output=True, text=True).stdout
    pairs = [[int(number) for number in line.split()] for line in listing.splitlines()]
    members = [pid]
    for member in members:
        members.extend(child for child, parent in pairs if parent == member)
    return members


def kill(run: subprocess.Popen[bytes], whole_family: bool) -> None:
    # Stopped first, so that it neither moves on nor reaps a child whose id could then be reused.
    run.send_signal(signal.SIGSTOP)
    for pid in family(run.pid) if whole_family else [run.pid]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    run.wait()


def working_in(folder: Path) -> list[str]:
    """The processes whose working folder is below `folder`. Only Linux tells."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found.append((process / "cmdline").read_text().replace("\0", " "))
    return found


def expect_nothing_running(project: Project) -> None:
    end = time.monotonic() + 10
    while (left := working_in(project.folder)) and time.monotonic() < end:
        time.sleep(0.1)
    expect(not left, f"these are left running: {left}")


@dataclass
class Kills:
    ralph: Path
    dice: random.Random
    left: int
    # The longest delay of a kill, in seconds.
    within: float

    def start(self, project: Project, args: list[str]) -> subprocess.Popen[bytes]:
        with (project.folder / "output").open("ab") as log:
            return subprocess.Popen([self.ralph, *args], cwd=project.root, env=project.env, stdout=log, stderr=log)

    def until_it_ends(self, project: Project, args: list[str], banner: bytes = b"ralph: loop") -> int:
        """The exit code of the first run that ends before its kill."""
        output = project.folder / "output"
        output.touch()
        while True:
            before, run = output.stat().st_size, self.start(project, args)
            # Timed from the launch alone, kills on a slow machine would hardly get past the recovery from the last.
            after_banner = self.dice.random() < 0.75
            while after_banner and run.poll() is None and banner not in output.read_bytes()[before:]:
                time.sleep(0.005)
            time.sleep(self.dice.uniform(0, self.within))
            if not self.left or run.poll() is not None:
                return run.wait(timeout=300)
            kill(run, whole_family=self.dice.random() < 0.5)
            self.left -= 1
