#!/usr/bin/env python3
"""Kills Ralph at seeded instants of a run, an undo or a sync, and checks that nothing was lost."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from kills import Kills, Loss, expect, expect_nothing_running
from scratch import Project

TASKS = 6
TASKS_FOR_JOBS = 12

# Works in two halves, so that a kill can fall between them. It ticks and commits as many prompts tell agents to,
# fails each task's first finished try, and notes outside the repository each half that it has done.
AGENT = """
cat > /dev/null
id=$RALPH_TASK_ID
if [ "$RALPH_ROLE" != worker ]; then echo '{"done": true, "reason": "fine"}'; exit; fi
echo "$RALPH_ATTEMPT" >> "$id.half" && echo "$id $RALPH_ATTEMPT" >> "$HOME/halves"
sed s/false/true/ prd.json > "$HOME/ticked" && cat "$HOME/ticked" > prd.json
if [ -f "$HOME/$id.tried" ]; then echo done > "$id.txt"; else touch "$HOME/$id.tried"; fi
git add -A && git commit -qm "Claim $id"
exit 0
"""
HONEST_AGENT = 'cat > /dev/null; [ "$RALPH_ROLE" != worker ] || echo done > "$RALPH_TASK_ID.txt"'
# Its test notices the module `tN`, but not the module `spare_tN`, so a probe finds something in each task.
TESTING_AGENT = """
cat > /dev/null
id=$RALPH_TASK_ID
if [ "$RALPH_ROLE" != worker ]; then echo '{"done": true, "reason": "fine"}'; exit; fi
echo "VALUE = 1" | tee "$id.py" > "spare_$id.py"
cat > "test_$id.py" <<END
import unittest, $id
class Test(unittest.TestCase):
    def test_value(self):
        self.assertEqual($id.VALUE, 1)
END
"""


def flags(project: Project, agent: str, jobs: int) -> list[str]:
    program = project.program("agent", agent)
    return ["--agent", f"cmd:{program}", "--jobs", str(jobs), "--max-iterations", "0"]


def trailers(project: Project, key: str) -> list[str]:
    return project.sh(f"git log --reverse --format='%(trailers:key={key},valueonly)' main..HEAD").split()


def finish(kills: Kills, project: Project, args: list[str]) -> None:
    code = kills.until_it_ends(project, args)
    expect(code == 0, f"`ralph {args[0]}` ended with {code}")


def check_plan(project: Project, jobs: int) -> None:
    landed = trailers(project, "Ralph-Task")
    in_order = landed if jobs == 1 else sorted(landed, key=project.ids.index)
    expect(in_order == project.ids, f"each task should land once, and with one job in order: {landed}")
    expect("Claim" not in project.sh("git log --format=%s"), "a commit of the agent's stayed on the branch")
    expect(project.ticked() == project.ids, "a task is not ticked")
    for commit in project.sh("git rev-list main..HEAD").split():
        ticks = project.sh(f"git show {commit}:prd.json").count("true")
        proofs = [name for name in project.sh(f"git ls-tree --name-only {commit}").split() if name.endswith(".txt")]
        expect(ticks == len(proofs), f"commit {commit} has {ticks} ticks for the work {proofs}")
    for line in (project.folder / "halves").read_text().splitlines():
        task, attempt = line.split()
        expect(attempt in project.sh(f"git show HEAD:{task}.half").split(), f"the work of attempt {line} is gone")
    expect(project.sh("grep -c 'Done on' activity.md") == str(len(landed)), "the log does not have each task once")
    expect(project.sh("cat app.sh") == "echo app", "a check's write was not undone")


def run(kills: Kills, project: Project, jobs: int) -> None:
    more = ["--reflect-every", "3", "--check", "echo '# seen' >> app.sh"]
    finish(kills, project, ["run", *flags(project, AGENT, jobs), *more])
    check_plan(project, jobs)


def do(kills: Kills, project: Project, jobs: int) -> None:
    each = ["--each-from", f"printf '%s\\n' {' '.join(project.ids)}", "--until", "test -f {}.txt"]
    finish(kills, project, ["do", "Write {}", *each, *flags(project, HONEST_AGENT, jobs)])
    added = project.sh("git log --format= --name-only main..HEAD").split()
    expect(sorted(added) == sorted(f"{task}.txt" for task in project.ids), f"each file should land once: {added}")
    expect(sorted(trailers(project, "Ralph-Task")) == sorted(project.ids), "each item should have one commit")


def probe(kills: Kills, project: Project, jobs: int) -> None:
    for task in project.ids:
        project.sh(f"echo 'VALUE = 0' | tee {task}.py > spare_{task}.py")
    (project.root / "test_old.py").write_text("import unittest\nclass T(unittest.TestCase):\n    def test(self): ...\n")
    project.sh("sed -i '/\"check\"/d; s/false,/false/' prd.json && git add prd.json *.py && git commit -qm Modules")
    check = ["--check", f"{sys.executable} -B -m unittest", "--reflect-every", "0"]
    finish(kills, project, ["run", *check, *flags(project, TESTING_AGENT, jobs)])
    expect(sorted(trailers(project, "Ralph-Task")) == sorted(project.ids), "each task should land once")
    expect(trailers(project, "Ralph-Grade") == ["tested"] * len(project.ids), "each task should be graded tested")
    expect(project.sh("cat t[0-9]*.py spare_*.py | sort -u") == "VALUE = 1", "a probe's change stayed in the code")


def land_all(kills: Kills, project: Project, jobs: int) -> None:
    landing = kills.start(project, ["run", *flags(project, HONEST_AGENT, jobs), "--reflect-every", "0"])
    expect(landing.wait() == 0, "the plan did not land")


def undo(kills: Kills, project: Project, jobs: int) -> None:
    land_all(kills, project, jobs)
    undone = kills.dice.sample(project.ids, 4)
    for task in undone:
        # An undo that was killed after it had moved the branch leaves the next one nothing to do, which is exit 2.
        kills.until_it_ends(project, ["undo", task], banner=b"")
    reverts = project.sh("git log --reverse --format=%s main..HEAD").splitlines()[len(project.ids) :]
    expect(reverts == [f'Revert "Write {task}"' for task in undone], f"{undone} should go once each: {reverts}")
    kept = [task for task in project.ids if task not in undone]
    expect(sorted(path.stem for path in project.root.glob("*.txt")) == sorted(kept), "the files are not the kept ones")
    expect(project.ticked() == kept, "the ticks are not the kept ones")
    expect(kills.start(project, ["verify"]).wait() == 0, "`ralph verify` fails")


def sync(kills: Kills, project: Project, jobs: int) -> None:
    land_all(kills, project, jobs)
    for number in range(1, 5):
        project.sh(
            "export GIT_INDEX_FILE=../index && git read-tree main"
            f" && git update-index --add --cacheinfo 100644,$(git rev-parse main:app.sh),base{number}.sh"
            " && git branch -f main $(git commit-tree -p main -m Move $(git write-tree))"
        )
        finish(kills, project, ["sync"])
        expect(project.sh("git rev-list --count --merges HEAD") == str(number), "each sync should merge once")
        expect(project.sh("git rev-list HEAD..main") == "", "the branch is still behind")
    expect(project.ticked() == project.ids, "a task is not ticked")
    expect(kills.start(project, ["verify"]).wait() == 0, "`ralph verify` fails")


PLAYS = {play.__name__: play for play in (run, do, probe, undo, sync)}


def play(name: str, kills: Kills, folder: Path, jobs: int, sandbox: str) -> None:
    """Plays one project to its end, beside things of the user's that every command must leave alone."""
    project = Project(folder, TASKS if jobs == 1 else TASKS_FOR_JOBS)
    (project.root / "ralph.toml").write_text(f'sandbox = "{sandbox}"\nallow-write = ["{folder}"]\n')
    project.sh("git add ralph.toml && git commit -qm Settings")
    stash = project.sh("echo stashed > app.sh && git stash -q && echo private > mine && git rev-parse stash")
    PLAYS[name](kills, project, jobs)
    expect(len(project.sh("git worktree list").splitlines()) == 1, "a worktree is left")
    expect(project.sh("git status --porcelain") == "?? mine", "the checkout is not clean")
    expect(project.sh("cat mine; git log --all --format=%h -- mine") == "private", "the user's file was touched")
    expect(project.sh("git rev-parse stash") == stash, "the stash was touched")
    expect_nothing_running(project)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ralph", type=Path, help="the binary")
    parser.add_argument("--play", choices=PLAYS, default="run")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--sandbox", choices=["off", "required"], default="off")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--within", type=float, default=0.3, help="the longest delay of a kill, in seconds")
    options = parser.parse_args()
    kills = Kills(options.ralph.resolve(), random.Random(options.seed), options.kills, options.within)
    plans = 0
    while kills.left:
        plans += 1
        with tempfile.TemporaryDirectory(prefix="ralph-stress-") as name:
            folder = Path(name)
            try:
                play(options.play, kills, folder, options.jobs, options.sandbox)
            except Loss as loss:
                kept = folder.rename(f"{name}-failed")
                folder.mkdir()
                print(f"Plan {plans}: {loss}. The project and Ralph's output are in {kept}.")
                return 1
    print(f"{options.kills} kills over {plans} plans: nothing lost, repeated, left running or ticked without proof.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
