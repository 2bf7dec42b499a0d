"""The part of scripts/real-clis that runs inside the network namespace: land|record|host [CLI[/CASE]...]."""

import fcntl
import os
import socket
import struct
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hosted
import land
import record
from homes import AGENTS, MODELS

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
# These two have no way to refuse a command.
WITHOUT_RULES = ("codex", "pi")


def attempt(action: str, cli: str, case: str) -> bool:
    started, passed = time.monotonic(), True
    with tempfile.TemporaryDirectory(dir=os.environ["REAL_CLIS"], ignore_cleanup_errors=True) as folder:
        try:
            outcome = {"land": land.land, "record": record.record, "host": hosted.host}[action](cli, case, Path(folder))
        except land.Unexpected as error:
            outcome, passed = f"FAILED: {error}", False
    print(f"{cli}/{case}: {outcome} ({time.monotonic() - started:.0f} s)", flush=True)
    return passed


def main(action: str, *wanted: str) -> int:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("this needs a network with loopback alone: run it through scripts/real-clis")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    of_action = {
        "land": [(cli, name) for name, case in land.CASES.items() for cli in case.only or AGENTS],
        "record": [
            (cli, name) for name in record.CASES for cli in MODELS if name != "denied" or cli not in WITHOUT_RULES
        ],
        "host": list(hosted.CASES),
    }
    runs = [(cli, case) for cli, case in of_action[action] if not wanted or {cli, f"{cli}/{case}"} & set(wanted)]
    if not runs:
        sys.exit(f"nothing is called {' or '.join(wanted)}; the CLIs are {', '.join(AGENTS)}")
    with ThreadPoolExecutor(3) as pool:
        return 0 if all(list(pool.map(lambda run: attempt(action, *run), runs))) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
