#!/usr/bin/env python3
"""Tries the mutants that cargo-mutants makes of the policy, the gates and landing, with one build for all of them.

cargo-mutants alone builds once for each mutant and runs every test, which takes a quarter of an hour. Here each function
gets its mutated bodies beside its own, and an entry on PATH, which the tests pass on, chooses one. A first run of the
suite shows which tests reach which functions, and a mutant meets those tests alone, the likeliest first.

Source scripts/test-tools first. All is done in FOLDER, and the same command goes on where it was stopped. Needs Linux.
"""

import argparse
import contextlib
import json
import math
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ENGINE = "crates/engine/src"
SWITCH = """
fn mutant(function: u32) -> u32 {
    use std::{collections::BTreeSet, io::Write, sync::{LazyLock, Mutex}};
    static CHOSEN: LazyLock<(u32, String)> = LazyLock::new(|| {
        let path = std::env::var("PATH").unwrap_or_default();
        let entry = path.split(':').find_map(|entry| entry.strip_prefix("/mutant/")?.split_once('/'));
        entry.map_or((0, String::new()), |(number, log)| (number.parse().unwrap(), format!("/{log}")))
    });
    static REACHED: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
    if CHOSEN.0 == 0 && REACHED.lock().unwrap().insert(function) {
        let log = std::fs::File::options().append(true).create(true).open(&CHOSEN.1);
        log.and_then(|mut log| log.write_all(format!("{function}\\n").as_bytes())).ok();
    }
    CHOSEN.0
}
"""


@dataclass
class Mutant:
    number: int
    name: str
    file: str
    # The number of its function's first mutant.
    function: int
    # The line after the function's signature, and the whole body as mutated.
    line: int
    body: str


@dataclass
class Test:
    program: str
    name: str
    seconds: float
    reaches: list[int]


def list_mutants(folder: Path) -> list[Mutant]:
    files = [word for part in ("policy", "gates", "land") for word in ("--file", f"{ENGINE}/{part}/**")]
    listing = subprocess.check_output(
        ["cargo", "mutants", "-p", "ralph-engine", "--list", "--json", *files], cwd=folder
    )
    mutants: list[Mutant] = []
    functions: dict[tuple[str, int], int] = {}
    for number, found in enumerate(json.loads(listing), 1):
        # Two bodies cannot share a return type that has no name.
        if not found["function"] or "impl " in found["function"]["return_type"]:
            continue
        lines = (folder / found["file"]).read_text().splitlines(keepends=True)
        whole, start, end = found["function"]["span"], found["span"]["start"], found["span"]["end"]
        first = next(at for at in range(whole["start"]["line"], len(lines)) if lines[at - 1].endswith("{\n"))
        before = "".join(lines[first : start["line"] - 1]) + lines[start["line"] - 1][: start["column"] - 1]
        after = lines[end["line"] - 1][end["column"] - 1 :] + "".join(lines[end["line"] : whole["end"]["line"] - 1])
        function = functions.setdefault((found["file"], first), number)
        body = before + found["replacement"] + after
        mutants.append(Mutant(number, found["name"], found["file"], function, first, body))
    return mutants


def write_sources(folder: Path, mutants: list[Mutant]) -> dict[tuple[str, int], int]:
    """Returns the mutant that each added line belongs to."""
    owners = {}
    for file in {mutant.file for mutant in mutants}:
        lines: list[str] = []
        for at, line in enumerate(Path(file).read_text().splitlines(), 1):
            lines.append(line)
            for mutant in (mutant for mutant in mutants if (mutant.file, mutant.line) == (file, at)):
                added = f"if crate::mutant({mutant.function}) == {mutant.number} {{ return {{\n{mutant.body}}}; }}"
                for text in added.splitlines():
                    lines.append(text)
                    owners[file, len(lines)] = mutant.number
        (folder / file).write_text("\n".join(lines))
    library = Path(ENGINE, "lib.rs").read_text()
    (folder / ENGINE / "lib.rs").write_text(f"#![allow(warnings)]\n{library}{SWITCH}")
    return owners


def cargo(folder: Path, *words: str) -> list[Any]:
    command = ["cargo", "test", "--no-run", "--message-format=json", *words]
    return list(
        map(json.loads, subprocess.run(command, cwd=folder, check=False, stdout=subprocess.PIPE).stdout.splitlines())
    )


def build(folder: Path) -> tuple[list[Mutant], list[str]]:
    """Returns the mutants that compile, and the test programs."""
    mutants = list_mutants(folder)
    while True:
        owners, messages = write_sources(folder, mutants), cargo(folder)
        errors = [it["message"] for it in messages if it.get("message", {}).get("level") == "error"]
        if not errors:
            tests = (it for it in messages if it.get("executable") and it["profile"]["test"])
            return mutants, [it["executable"] for it in tests if it["target"]["name"] in ("ralph_engine", "scenarios")]
        broken = {owners.get((span["file_name"], span["line_start"])) for error in errors for span in error["spans"]}
        if not broken - {None}:
            raise SystemExit(errors[0]["rendered"])
        for file in {mutant.file for mutant in mutants}:
            (folder / file).write_text(Path(file).read_text())
        mutants = [mutant for mutant in mutants if mutant.number not in broken]


def passes(folder: Path, test: Test, entry: str, limit: float) -> bool:
    env = os.environ | {"PATH": f"{os.environ['PATH']}:{entry}", "CI": "true", "RALPH_SEEDS": "0..300"}
    quiet = subprocess.DEVNULL
    run = subprocess.Popen([test.program, "--exact", test.name], cwd=folder, env=env, stdout=quiet, stderr=quiet)
    with contextlib.suppress(subprocess.TimeoutExpired):
        if run.wait(limit) == 0:
            return True
    # A mutant may loop forever, in a process that has left the test's. Each of them has this entry.
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if entry.encode() in (process / "environ").read_bytes():
                os.kill(int(process.name), signal.SIGKILL)
    run.wait()
    return False


def survey(folder: Path, programs: list[str]) -> list[Test]:
    def run(place: int, test: Test) -> Test:
        log, began = folder / f"target/reached-{place}.txt", time.monotonic()
        log.write_text("")
        if passes(folder, test, f"/mutant/0{log}", 300):
            return Test(
                test.program, test.name, time.monotonic() - began, sorted(set(map(int, log.read_text().split())))
            )
        print(f"fails with no mutant: {test.name}", flush=True)
        return test

    listings = {
        program: subprocess.check_output([program, "--list", "--format=terse"], text=True) for program in programs
    }
    tests = [Test(it, line.removesuffix(": test"), 0, []) for it in programs for line in listings[it].splitlines()]
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(run, range(len(tests)), tests))


def words(text: str) -> set[str]:
    return {word.lower()[:6] for word in re.findall("[A-Z]?[a-z]{3,}", text)}


def source_of(folder: Path, test: Test) -> str:
    *modules, name = test.name.split("::")
    file = folder.joinpath("tests/scenarios", *modules).with_suffix(".rs")
    return file.read_text().partition(f"fn {name}(")[2].partition("\n}\n")[0] if file.exists() else ""


class Trials:
    def __init__(self, folder: Path, mutants: list[Mutant], tests: list[Test], seconds: float, wanted: str) -> None:
        self.folder, self.tests, self.seconds, self.wanted = folder, tests, seconds, wanted
        self.reached = Counter(function for test in tests for function in test.reaches)
        self.files = {mutant.function: mutant.file for mutant in mutants}
        self.words = {test.name: words(test.name + source_of(folder, test)) for test in tests}
        self.uses = Counter(word for used in self.words.values() for word in used)
        self.catchers: dict[int | str, Counter[str]] = defaultdict(Counter)

    def promise(self, test: Test, mutant: Mutant, its_words: set[str]) -> float:
        """A test may well catch a mutant if it uses its words, is one of few that go near it, or caught a neighbour."""
        alike = sum(math.log(len(self.tests) / self.uses[word]) ** 2 for word in its_words & self.words[test.name]) / 30
        near = sum(1 / self.reached[function] for function in test.reaches if self.files[function] == mutant.file)
        caught = min(self.catchers[mutant.function][test.name], 1) + min(self.catchers[mutant.file][test.name], 1) / 4
        return (alike + near + caught / 2 + ("ralph_engine" in test.program) / 4) / (test.seconds + 2)

    def verdict(self, mutant: Mutant) -> str:
        tests = [test for test in self.tests if mutant.function in test.reaches]
        wanted = [test for test in tests if re.search(self.wanted, test.name)]
        line, began = int(mutant.name.split(":")[1]), time.monotonic()
        around = Path(mutant.file).read_text().splitlines()[line - 2 : line + 1]
        its_words = words(" ".join([*around, mutant.name.removeprefix(ENGINE).replace("replace", "")]))
        for test in sorted(wanted, key=lambda test: -self.promise(test, mutant, its_words)):
            if time.monotonic() - began > self.seconds:
                return "undecided"
            if not passes(self.folder, test, f"/mutant/{mutant.number}/end", 3 * test.seconds + 3):
                self.catchers[mutant.function][test.name] += 1
                self.catchers[mutant.file][test.name] += 1
                return "caught"
        return "missed" if len(wanted) == len(tests) else "undecided"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--minutes", type=float, default=60, help="for the mutants, in a seeded order")
    parser.add_argument("--seconds", type=float, default=8, help="for the tests of one, after which it is undecided")
    parser.add_argument("--only", default="", help="a regular expression for the names of those to try")
    parser.add_argument("--tests", default="", help="a regular expression for the names of the tests to try them on")
    parser.add_argument("--again", action="store_true", help="try those that were not caught once more")
    options = parser.parse_args()
    folder, state, results = options.folder, options.folder / "survey.json", options.folder / "results.txt"
    if not state.exists():
        folder.mkdir(exist_ok=True)
        files = "git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t $0"
        subprocess.run(["sh", "-c", files, folder], check=True)
        built, programs = build(folder)
        state.write_text(json.dumps([built, survey(folder, programs)], default=vars))
        results.touch()
    stored = json.loads(state.read_text())
    mutants, tests = [Mutant(**it) for it in stored[0]], [Test(**it) for it in stored[1]]
    verdicts = {name: verdict for verdict, name in (line.split(" ", 1) for line in results.read_text().splitlines())}
    trials, end = (
        Trials(folder, mutants, tests, options.seconds, options.tests),
        time.monotonic() + 60 * options.minutes,
    )

    def play(mutant: Mutant) -> None:
        is_due = verdicts.get(mutant.name) != "caught" if options.again else mutant.name not in verdicts
        if is_due and re.search(options.only, mutant.name) and time.monotonic() < end:
            verdicts[mutant.name] = trials.verdict(mutant)
            with results.open("a") as log:
                print(verdicts[mutant.name], mutant.name, file=log)

    # Whole files are shuffled, so that each mutant gains from what caught its neighbours.
    order = sorted({mutant.file for mutant in mutants})
    random.Random(1).shuffle(order)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(play, sorted(mutants, key=lambda mutant: ("/gates/" in mutant.file, order.index(mutant.file)))))
    for part in ("policy", "gates", "land"):
        counts = Counter(verdicts.get(mutant.name, "not tried") for mutant in mutants if f"/{part}/" in mutant.file)
        print(f"{part}: {dict(counts)}")


if __name__ == "__main__":
    main()
