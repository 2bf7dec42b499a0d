"""A real Temporal server, a git remote and workers with homes and clones of their own, all on loopback."""

import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from scratch import Project

Event = dict[str, Any]
T = TypeVar("T")


def until(what: str, look: Callable[[], T | None], seconds: float = 90) -> T:
    """Waits for `look` to find something."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as held:
        return int(held.getsockname()[1])


def moment(event: Event) -> float:
    return datetime.fromisoformat(event["at"]).timestamp()


class Process:
    """A program whose output goes to files."""

    def __init__(self, command: list[str], cwd: Path, env: dict[str, str], log: Path) -> None:
        self.cwd, self.out, self.err = cwd, log.with_suffix(".out"), log.with_suffix(".err")
        with self.out.open("w") as out, self.err.open("w") as err:
            self.child = subprocess.Popen(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)

    def events(self, kind: str) -> list[Event]:
        whole_lines = self.out.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, whole_lines) if event["type"] == kind]

    def wait_for(self, kind: str, count: int = 1) -> list[Event]:
        def look() -> list[Event] | None:
            ended, events = self.child.poll() is not None, self.events(kind)
            if ended and len(events) < count:
                raise RuntimeError(f"it ended before {count} of {kind}: {self.said()}")
            return events if len(events) >= count else None

        return until(f"{count} of {kind}", look)

    def said(self) -> str:
        return self.err.read_text() + self.out.read_text()[-600:]

    def wait(self) -> int:
        try:
            return self.child.wait(timeout=120)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"it did not end: {self.err.read_text()}{self.out.read_text()[-6000:]}") from None

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()


class Fleet:
    def __init__(self, ralph: Path, folder: Path, tasks: int) -> None:
        temporal = shutil.which("temporal")
        if not temporal:
            raise SystemExit("This needs Temporal's CLI on PATH. It is conda-forge's `temporalio-cli`.")
        self.ralph, self.temporal, self.folder, self.port = ralph.resolve(), temporal, folder, free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.processes: list[Process] = []
        self.project, self.remote = Project(folder, tasks), folder / "remote.git"
        self.project.sh(f"git clone -q --bare . {self.remote} && git remote add origin {self.remote}")

    def spawn(self, command: list[str], cwd: Path, env: dict[str, str]) -> Process:
        self.processes.append(Process(command, cwd, env, self.folder / f"log-{len(self.processes)}"))
        return self.processes[-1]

    def start_server(self, *flags: str, keeps_data: bool = True) -> Process:
        command = [self.temporal, "server", "start-dev", "--ip", "127.0.0.1", "--port", str(self.port), "--headless"]
        data = ["--db-filename", str(self.folder / "temporal.db")] if keeps_data else []
        server = self.spawn([*command, *data, *flags], self.folder, self.project.env)
        until("the server", lambda: self.ask_server("operator", "namespace", "describe", "--namespace", "default"))
        return server

    def ask_server(self, *words: str) -> Any:
        command = [self.temporal, *words, "--address", self.address, "--output", "json"]
        answer = subprocess.run(command, env=self.project.env, capture_output=True, check=False)
        return json.loads(answer.stdout) if answer.returncode == 0 else None

    def clone_for(self, name: str) -> Path:
        clone = self.folder / "machines" / name / "clone"
        if not clone.exists():
            self.project.sh(f"git clone -q {self.remote} {clone}")
        return clone

    def start_worker(
        self, name: str, *flags: str, env: dict[str, str] | None = None, ralph: Path | None = None
    ) -> Process:
        clone = self.clone_for(name)
        server = [] if "--temporal" in flags else ["--temporal", self.address]
        command = [str(ralph or self.ralph), "worker", *server, "--name", name, "--json", *flags]
        worker = self.spawn(command, clone, {**self.project.env, "HOME": str(clone.parent), **(env or {})})
        until(f"the worker {name}", lambda: "serves the queue" in worker.said() or worker.child.poll() is not None)
        return worker

    def command(self, *words: str, env: dict[str, str] | None = None) -> Process:
        return self.spawn([str(self.ralph), *words], self.project.root, {**self.project.env, **(env or {})})

    def run(self, agent: str, *flags: str, env: dict[str, str] | None = None, worker_timeout: str = "5s") -> Process:
        server = [] if "--temporal" in flags else ["--temporal", self.address]
        # No machine here is too busy to be heard, so a dead worker can be given up on soon.
        server += ["--worker-timeout", worker_timeout] if worker_timeout else []
        return self.command("run", *server, "--agent", agent, "--reflect-every", "0", "--json", *flags, env=env)

    def journal(self, kind: str) -> list[Event]:
        log = self.command("log", "--json")
        log.wait()
        return log.events(kind)

    def landed(self) -> list[str]:
        """The task that each commit's receipt names, oldest first."""
        return self.project.sh("git log --reverse --format='%(trailers:key=Ralph-Task,valueonly)'").split()

    def refs_left(self, repository: Path) -> list[str]:
        return self.project.sh(f"git -C {repository} for-each-ref --format='%(refname)' refs/ralph").split()


@contextmanager
def fleet_of(ralph: Path, tasks: int) -> Iterator[Fleet]:
    with tempfile.TemporaryDirectory(prefix="ralph-cluster-", ignore_cleanup_errors=True) as name:
        fleet = Fleet(ralph, Path(name), tasks)
        try:
            yield fleet
        except BaseException:
            for process in fleet.processes:
                print(f"--- {process.child.args!r}\n{process.said()[-1500:]}")
            raise
        finally:
            for process in fleet.processes:
                process.kill()
