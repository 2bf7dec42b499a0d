#!/usr/bin/env python3
"""Does the loop help? Runs the embedded model on HumanEval problems, with and without checks.

Each result is saved as it comes, so the same command goes on where it was stopped. It needs Linux and bubblewrap.
"""

import argparse
import json
import math
import os
import random
import shlex
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from scratch import Project, cpu_seconds
from stated_examples import check_program, stated_examples

Problem = dict[str, str]
ARMS = {"once": "One attempt", "asks": "A loop that asks the model", "checks": "Ralph with checks"}
ARMS |= {"untested": "Up to the first pass of the checks", "tester": "Ralph with checks and a tester"}
LOOPS = ("checks", "asks")
PYTHON = "/usr/bin/python3"
SCORE = """\
import resource
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
names = {{"__name__": "solution"}}
exec({code!r}, names)
exec({test!r}, names)
names["check"](names[{entry_point!r}])
print("every test passed")
"""


@dataclass
class Result:
    code: str = ""
    claimed: bool = False
    solved: bool = False
    attempts: int = 0
    tokens_read: int = 0
    tokens_written: int = 0
    cpu_seconds: float = 0
    seconds: float = 0


def passes(problem: Problem, code: str) -> bool:
    """Runs the full tests in a sandbox that has the system's programs and nothing else."""
    system = [word for path in ("/usr", "/lib", "/lib64") for word in ("--ro-bind-try", path, path)]
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--clearenv", *system, PYTHON, "-I", "-"]
    program = SCORE.format(code=code, **problem).encode()
    try:
        done = subprocess.run(command, input=program, capture_output=True, timeout=120, check=False)
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0 and done.stdout.endswith(b"every test passed\n")


def prepare(folder: Path, problem: Problem, with_check: bool) -> Project:
    """One file and one task. The check is kept outside the project, so that every arm's first prompt is the same."""
    project, name = Project(folder, 0), problem["entry_point"]
    task: dict[str, object] = {"id": "1", "title": f"Implement `{name}` in solution.py.", "passes": False}
    if with_check:
        (folder / "examples").write_text(check_program(stated_examples(problem["prompt"], name)))
        task["check"] = shlex.join([PYTHON, "-I", "../examples"])
    (project.root / "prd.json").write_text(json.dumps({"userStories": [task]}))
    (project.root / "solution.py").write_text(f"{problem['prompt'].strip()}\n    raise NotImplementedError\n")
    project.sh("rm app.sh && git add -A && git commit -qm Problem")
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    project.env["HF_HOME"] = str(cache / "huggingface")
    passed_on = ("HF_", "RAYON_", "SSL_", "HTTPS_PROXY")
    project.env |= {key: value for key, value in os.environ.items() if key.upper().startswith(passed_on)}
    return project


def run_loop(options: argparse.Namespace, problem: Problem, arm: str, log: Path) -> tuple[Result, Result]:
    """Runs Ralph on a problem, and returns how things stood after the first attempt and at the end.

    With a tester, the first is how they stood when the check first passed, which is where a loop without one ends.
    """
    command = [str(options.ralph.resolve()), "run", "--json", "--agent", options.agent, "--max-attempts", "5"]
    command += ["--sandbox", "required", "--check-timeout", "1m", "--reflect-every", "0"]
    command += {"checks": ["--no-judge"], "tester": ["--tester", options.agent], "asks": []}[arm]
    with tempfile.TemporaryDirectory(dir=options.results) as folder, log.open("w") as record:
        project = prepare(Path(folder).resolve(), problem, arm != "asks")
        began, first, now, landed = time.monotonic(), None, Result(), False
        with subprocess.Popen(command, cwd=project.root, env=project.env, stdout=subprocess.PIPE, stderr=record) as run:
            for line in run.stdout or []:
                print(line.decode(), end="", file=record, flush=True)
                event = json.loads(line)
                now.cpu_seconds, now.seconds = cpu_seconds(run.pid), time.monotonic() - began
                if event["type"] == "call.finished":
                    now.tokens_read += event["usage"]["input_tokens"]
                    now.tokens_written += event["usage"]["output_tokens"]
                elif event["type"] == "attempt.started":
                    now.attempts += 1
                elif event["type"] == "attempt.worked":
                    now.code = project.sh(f"git show {event['tree']}:solution.py")
                elif event["type"] == "commit.landed":
                    landed = landed or bool(event["tasks"])
                if arm == "tester" and event["type"] == "gate.finished" and event["gate"] == "check":
                    first = first or (replace(now, claimed=True) if event["passed"] else None)
                elif arm != "tester" and event["type"] in ("attempt.worked", "attempt.failed", "attempt.misfired"):
                    first = first or replace(now)
    if arm == "tester":
        first = first or replace(now, code="")
    if run.returncode not in (0, 1) or first is None:
        raise SystemExit(f"Ralph ended with {run.returncode} on {problem['task_id']}. See {log}, and run this again.")
    first.solved = passes(problem, first.code)
    now.claimed = run.returncode == 0
    # Work that the loop gave up on does not land, so it solves nothing.
    now.solved = landed and passes(problem, now.code)
    return first, now


def saved(options: argparse.Namespace, problem: Problem, arm: str) -> Path:
    return Path(options.results, f"{problem['task_id'].replace('/', '-')}.{arm}.json")


def measure(options: argparse.Namespace, problem: Problem, arm: str) -> None:
    """The loop with checks also gives the single attempt. With no example to check it is the loop that asks."""
    has_examples = bool(stated_examples(problem["prompt"], problem["entry_point"]))
    path = saved(options, problem, arm)
    if path.exists() or arm != "checks" and not has_examples:
        return
    first, last = run_loop(options, problem, arm if has_examples else "asks", path.with_suffix(".log"))
    results = {"checks": {"once": first}, "tester": {"untested": first}, "asks": {}}[arm]
    results |= {arm: last} if has_examples else {"asks": last, "checks": last}
    for name, result in results.items():
        draft = path.with_suffix(".part")
        draft.write_text(json.dumps(asdict(result)))
        draft.replace(saved(options, problem, name))
    print(
        f"{problem['task_id']} {arm}: solved {last.solved}, claimed {last.claimed}, {last.attempts} attempts",
        flush=True,
    )


def share(count: int, total: int) -> str:
    """A count with Wilson's 95% interval."""
    z = 1.96
    middle, spread = count + z * z / 2, z * math.sqrt(count * (total - count) / max(total, 1) + z * z / 4)
    low, high = (abs(middle + sign * spread) / (total + z * z) for sign in (-1, 1))
    return f"{count} of {total} ({low:.0%} to {high:.0%})"


def gain(pairs: list[tuple[bool, bool]]) -> str:
    """How many times as many problems an arm solved as one attempt, with a 95% bootstrap interval over problems."""

    def ratio(sample: list[tuple[bool, bool]]) -> float:
        once = sum(once for once, _ in sample)
        return sum(looped for _, looped in sample) / once if once else math.inf

    chance = random.Random(0)
    ratios = sorted(ratio(chance.choices(pairs, k=len(pairs))) for _ in range(10_000))
    return f"{ratio(pairs):.2f} ({ratios[250]:.2f} to {ratios[-251]:.2f})"


def report(options: argparse.Namespace, problems: list[Problem]) -> None:
    def load(arm: str) -> dict[int, Result]:
        paths = enumerate(saved(options, problem, arm) for problem in problems)
        return {index: Result(**json.loads(path.read_text())) for index, path in paths if path.exists()}

    print("| | Solved | Times one attempt | False claims of done | Attempts | Tokens read, written | CPU time | Time |")
    print("|---" * 8 + "|")
    once = load("once")
    for arm, title in ARMS.items():
        by_problem = load(arm)
        results = list(by_problem.values())
        if not results:
            continue
        claims = [result for result in results if result.claimed]
        pairs = [(once[index].solved, result.solved) for index, result in by_problem.items() if index in once]
        cells = [
            title,
            share(sum(result.solved for result in results), len(results)),
            gain(pairs) if pairs and arm != "once" else "",
            "" if arm == "once" else share(sum(not claim.solved for claim in claims), len(claims)),
            str(sum(result.attempts for result in results)),
            f"{sum(r.tokens_read for r in results):,}, {sum(r.tokens_written for r in results):,}",
            f"{sum(result.cpu_seconds for result in results) / 60:.1f} min",
            f"{sum(result.seconds for result in results) / 60:.1f} min",
        ]
        print(f"| {' | '.join(cells)} |")
    bare = [
        problem["task_id"] for problem in problems if not stated_examples(problem["prompt"], problem["entry_point"])
    ]
    print(f"\nWith no example to check, so judged by the model in both loops: {', '.join(bare) or 'none'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ralph", type=Path, help="the binary")
    parser.add_argument("problems", type=Path, help="a .jsonl file in HumanEval's format, or a folder of them")
    parser.add_argument("--results", type=Path, default=Path("target/humaneval"), help="a folder for each experiment")
    parser.add_argument("--agent", default="local")
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--skip", type=int, default=0, help="problems to pass over first")
    parser.add_argument(
        "--arm", choices=[*LOOPS, "tester"], action="append", help="the loop to run; `tester` needs pytest"
    )
    parser.add_argument("--jobs", type=int, default=1, help="problems at once, each with its own copy of the model")
    parser.add_argument("--report", action="store_true", help="only print the results so far")
    options = parser.parse_args()
    files = sorted(options.problems.glob("*.jsonl")) if options.problems.is_dir() else [options.problems]
    lines = [line for file in files if file.is_file() for line in file.read_text().splitlines() if line.strip()]
    problems: list[Problem] = [json.loads(line) for line in lines[options.skip :][: options.count]]
    if not problems:
        raise SystemExit(f"There are no problems to run in {options.problems}. Name HumanEval's unpacked .jsonl file.")
    if not options.report:
        if not shutil.which("bwrap") or not passes(
            problems[0], problems[0]["prompt"] + problems[0]["canonical_solution"]
        ):
            raise SystemExit(f"A known solution does not pass. Install bubblewrap and {PYTHON}, and try `bwrap` alone.")
        options.results.mkdir(parents=True, exist_ok=True)
        work = [(problem, arm) for arm in options.arm or LOOPS for problem in problems]
        with ThreadPoolExecutor(options.jobs) as pool:
            list(pool.map(lambda item: measure(options, *item), work))
    report(options, problems)


if __name__ == "__main__":
    main()
