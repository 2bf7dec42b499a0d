"""Unpacks a stored loop from stdin into the folder above the current one, and prints the events of its journal.

A stored loop is a list of sections. Each is a line `=== KIND NAME`, then its text, then one more line break.

| KIND                     | NAME      | Text                                                                  |
| `file`, `folder`         | a path    | the file's, where a path that JSON holds as bytes is spelled as text  |
| `journal`                | a path    | an SQL dump                                                           |
| `index`                  | a path    | what `git ls-files --stage` prints                                    |
| `blob`, `tree`, `commit` | an object | what `git cat-file -p` prints                                         |

`@SCRATCH@` stands for the folder, and `@ROOT_DIGEST@` for the digest of the repository's path that Ralph puts in names.
"""

import hashlib
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

ROOT = Path.cwd()


def git(*args: str, stdin: str, **env: str) -> str:
    return subprocess.check_output(["git", *args], input=stdin, env=os.environ | env, text=True).strip()


def sections() -> list[tuple[str, str, str]]:
    digest = hashlib.sha256(len(bytes(ROOT)).to_bytes(8, "little") + bytes(ROOT)).hexdigest()[:8]
    text = sys.stdin.read().replace("@SCRATCH@", str(ROOT.parent)).replace("@ROOT_DIGEST@", digest)
    text = re.sub(r'"Unix":"(.*?)"', lambda path: f'"Unix":{list(path[1].encode())}', text)
    parts = re.split(r"^=== (\w+) (.+)\n", text, flags=re.MULTILINE)[1:]
    return [(kind, name, body[:-1]) for kind, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)]


def main() -> None:
    (ROOT / ".git/objects").mkdir(parents=True)
    # The files come first, because git works only once they have made a repository.
    for kind, name, text in sorted(sections(), key=lambda section: section[0] not in ("file", "folder")):
        if kind in ("blob", "tree", "commit"):
            command = ["mktree", "--missing"] if kind == "tree" else ["hash-object", "-w", "--stdin", "-t", kind]
            if git(*command, stdin=text) != name:
                raise SystemExit(f"the {kind} {name} was edited")
            continue
        path = ROOT.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind == "folder":
            path.mkdir()
        elif kind == "file":
            path.write_text(text)
        elif kind == "index":
            git("update-index", "--index-info", stdin=text, GIT_INDEX_FILE=str(path))
        else:
            with closing(sqlite3.connect(path)) as journal:
                journal.executescript(text)
                for (event,) in journal.execute("SELECT body FROM events ORDER BY seq"):
                    print(event)
    # Ralph takes what is newer than this file for the user's doing after the crash.
    for alive in ROOT.glob(".git/ralph/loops/*/alive"):
        alive.touch()


if __name__ == "__main__":
    main()
