"""A scratch project for the scripts that drive the `ralph` binary from outside."""

import json
import os
import subprocess
import time
from pathlib import Path


class Project:
    """A repository with a `prd.json` whose task `tN` is proven by a file `tN.txt`, and a home of its own."""

    def __init__(self, folder: Path, tasks: int) -> None:
        self.folder = folder
        self.root = folder / "project"
        self.ids = [f"t{number}" for number in range(1, tasks + 1)]
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
        self.root.mkdir()
        (folder / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
        stories = [{"id": id, "title": f"Write {id}", "passes": False, "check": f"test -f {id}.txt"} for id in self.ids]
        (self.root / "prd.json").write_text(json.dumps({"userStories": stories}, indent=2) + "\n")
        (self.root / "app.sh").write_text("echo app\n")
        self.sh("git init -q -b main && git add -A && git commit -qm Start")

    def sh(self, script: str) -> str:
        done = subprocess.run(["sh", "-c", script], cwd=self.root, env=self.env, check=True, stdout=subprocess.PIPE)
        return done.stdout.decode().strip()

    def program(self, name: str, script: str) -> Path:
        """Writes a shell script outside the repository."""
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def fill(self, files: int) -> None:
        """Commits `files` small files, 50 to a folder, and packs them as a clone would have them."""
        for number in range(files):
            path = self.root / f"src/part{number // 2500}/module{number // 50}/file{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{number % 1000}\n")
        # Git reads a file again and again while it is no older than the index.
        time.sleep(1)
        self.sh("git add -A && git commit -qm Fill && git repack -adq")

    def ticked(self) -> list[str]:
        stories = json.loads((self.root / "prd.json").read_text())["userStories"]
        return [story["id"] for story in stories if story["passes"]]


def cpu_seconds(pid: int) -> float:
    """What a process and its finished children have used."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
