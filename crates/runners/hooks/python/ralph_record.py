"""The record of one run of a Python test runner: a file with a JSON event on each line."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
import traceback

START_DIR = os.getcwd()
START_ENV = dict(os.environ)


class Record:
    def __init__(self, folder: str, runner: str) -> None:
        self.folder = folder
        self.pid = os.getpid()
        with open(os.path.join(folder, "request.json"), encoding="utf-8") as file:
            request = json.load(file)
        self.root: str = request["root"]
        self.keep_going: bool = request["keep_going"]
        self.files: list[str] | None = request["files"]
        self.names: list[str] = request["names"]
        # Tests may replace open(), json or the whole file system, so all three are taken now.
        self.file = open(os.path.join(folder, f"{time.time_ns()}-{self.pid}.jsonl"), "ab", buffering=0)  # noqa: SIM115
        self.dumps = json.dumps
        args = list(getattr(sys, "orig_argv", ["", *sys.argv])[1:])
        if args and os.path.basename(os.path.dirname(args[0])) == "bin":
            args[0] = os.path.join(START_DIR, args[0])
        self.write(event="start", runner=runner, dir=START_DIR, args=[sys.executable, *args], env=START_ENV)

    @staticmethod
    def start(runner: str) -> Record | None:
        """Takes the variable out of the environment, so that a runner that a test starts is not recorded."""
        folder = os.environ.pop("RALPH_RECORD", None)
        try:
            return Record(folder, runner) if folder else None
        except (OSError, ValueError):
            return None

    def write(self, **event: object) -> None:
        with contextlib.suppress(OSError, ValueError):
            self.file.write(self.dumps(event).encode("ascii") + b"\n")

    def end(self, complete: bool) -> None:
        if os.getpid() != self.pid or self.file.closed:
            return
        self.write(event="end", complete=complete)
        self.file.close()
        os.environ["RALPH_RECORD"] = self.folder


def describe(error: BaseException) -> dict[str, str]:
    """The exception's type and text, and the file whose own code raised it."""
    frames = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    looks_up_names = not frames or frames[-1].co_name in ("__getattr__", "__getattribute__", "__setattr__")
    message = ""
    # An exception of the project's own may fail to describe itself.
    with contextlib.suppress(Exception):
        message = str(error)
    return {
        "kind": type(error).__name__,
        "message": message[:4000].encode("utf-8", "replace").decode(),
        "origin": "" if looks_up_names else frames[-1].co_filename,
    }
