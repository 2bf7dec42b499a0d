"""The `cluster` feature against a real Temporal server. `RALPH` names a binary that has the feature."""

import base64
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
import unittest
from contextlib import suppress
from pathlib import Path
from select import select

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts"))
from fleet import fleet_of, free_port, until

RALPH = Path(os.environ["RALPH"])
WRITE = 'echo done > "$RALPH_TASK_ID.txt"'
# It does half of the work and hangs, or finishes the half that it finds.
IN_TWO_HALVES = f"cmd:if test -f half; then {WRITE}; else echo kept > half; echo halfway; sleep 600; fi"
# A gRPC server that prints the credentials of each call and refuses them. Temporal's development server asks for none.
DOORKEEPER = """
require("http2").createServer().on("stream", (call, headers) => {
    console.log(headers.authorization);
    const refusal = {"content-type": "application/grpc", "grpc-status": 16, "grpc-message": "unknown key"};
    call.respond(refusal, {endStream: true});
}).listen(process.argv[1], "127.0.0.1", () => console.log("listening"));
"""


class Case(unittest.TestCase):
    def begin(self, tasks=1, server=True):
        self.fleet = self.enterContext(fleet_of(RALPH, tasks))
        self.project = self.fleet.project
        self.server = self.fleet.start_server() if server else None
        return self.fleet

    def held_agent(self):
        """An agent that finishes once the returned file exists. Its worker needs `--sandbox off`."""
        go = self.fleet.folder / "go"
        return f"cmd:echo waiting; until test -f {go}; do sleep 0.1; done; {WRITE}", go

    def assert_ends(self, process, code, *words):
        self.assertEqual(process.wait(), code, process.said())
        for word in words:
            self.assertIn(word, process.said())

    def assert_all_landed(self, loop):
        self.assert_ends(loop, 0)
        self.assertEqual(sorted(self.fleet.landed()), sorted(self.project.ids))
        self.assertEqual(self.fleet.refs_left(self.fleet.remote), [])
        self.assertEqual(self.fleet.refs_left(self.project.root), [])


class Attempts(Case):
    def priced_agent(self, worker):
        """Sets up an agent that only this worker has. It needs the worker's key, and costs a dollar."""
        result = {"type": "result", "subtype": "success", "result": "KEY", "total_cost_usd": 1, "usage": {}}
        said = json.dumps(result).replace("KEY", "used '\"$ANTHROPIC_API_KEY\"'")
        work = "for n in 1 2 3 4; do test -f t$n.txt || { touch t$n.txt; break; }; done"
        clone = self.fleet.clone_for(worker)
        program = self.project.program("stand-in", f"cat > /dev/null; {work}; echo '{said}'")
        (clone / "ralph.toml").write_text(f'[agents.mine]\nuse = "claude"\nprogram = "{program}"\n')

    def test_a_worker_pays_with_its_own_agent_within_the_loops_budget(self):
        fleet, key = self.begin(tasks=4), "sk-ant-dummy-0123456789abcdefghij"
        self.priced_agent("north")
        fleet.start_worker("north", "--sandbox", "off", env={"ANTHROPIC_API_KEY": key})
        loop = fleet.run("mine", "--max-cost", "2")
        self.assert_ends(loop, 3, "--max-cost 2 was reached")
        self.assertEqual(loop.events("loop.finished")[0]["cost_usd"], 2)
        self.assertEqual(fleet.landed(), ["t1", "t2"])

        transcript = Path(loop.events("call.started")[0]["transcript"])
        self.assertTrue(transcript.is_relative_to(self.project.root))
        self.assertIn("total_cost_usd", transcript.read_text())
        self.assertNotIn(key, transcript.read_text())
        workflow = fleet.ask_server("workflow", "list")[0]["execution"]["workflowId"]
        events = fleet.ask_server("workflow", "show", "--workflow-id", workflow)["events"]
        inputs = [
            value["input"]
            for event in events
            for value in event.values()
            if isinstance(value, dict) and "input" in value
        ]
        payloads = b"".join(base64.b64decode(payload["data"]) for sent in inputs for payload in sent["payloads"])
        self.assertIn(b"call.finished", payloads)
        self.assertNotIn(key.encode(), payloads)
        self.assertNotIn(b"userStories", payloads)

    def test_a_retry_carries_on_from_the_failed_work_and_hears_why(self):
        fleet = self.begin()
        fleet.start_worker("north")
        loop = fleet.run(f'cmd:if test -f half && grep -q "test -f t1.txt. exited"; then {WRITE}; else touch half; fi')
        self.assert_all_landed(loop)
        self.assertEqual(len(loop.events("attempt.failed")), 1)

    def test_the_sandbox_is_the_workers_whatever_the_loop_says(self):
        fleet = self.begin()
        outside = fleet.start_worker("north", "--sandbox", "required").cwd / "escaped"
        self.assert_all_landed(fleet.run(f"cmd:touch {outside}; {WRITE}", "--sandbox", "off"))
        self.assertFalse(outside.exists())

    def test_a_workers_own_agent_takes_the_place_of_the_loops(self):
        fleet = self.begin()
        worker = fleet.start_worker("north", "--agent", f"cmd:{WRITE}")
        self.assert_all_landed(fleet.run("cmd:false"))
        worker.child.terminate()
        self.assert_ends(worker, 0)
        self.assertEqual(fleet.refs_left(worker.cwd), [])
        self.assertEqual(len(self.project.sh(f"git -C {worker.cwd} worktree list").splitlines()), 1)

    def test_an_agent_that_a_worker_lacks_ends_the_run_with_its_name(self):
        fleet = self.begin()
        fleet.start_worker("north")
        self.assert_ends(fleet.run("anthropic:some-model"), 2, "on the worker north", "ANTHROPIC_API_KEY")


class WorkersInTrouble(Case):
    def test_a_worker_at_its_usage_limit_gives_way_to_another(self):
        fleet = self.begin()
        limited = 'cmd:touch half; echo "Claude AI usage limit reached|$(($(date +%s) + 18000))" >&2; exit 1'
        fleet.start_worker("north", "--agent", limited)
        loop = fleet.run(f"cmd:test -f half && {WRITE}", "--max-iterations", "1")
        loop.wait_for("wait.started")
        fleet.start_worker("south")
        self.assert_all_landed(loop)

    def test_a_worker_that_is_too_busy_to_be_heard_for_a_while_keeps_its_attempt(self):
        fleet = self.begin()
        busy, (agent, go) = fleet.start_worker("north", "--sandbox", "off"), self.held_agent()
        loop = fleet.run(agent, worker_timeout="")
        loop.wait_for("agent.text")
        subprocess.run(["sh", "-c", "kill -STOP $0; sleep 12; kill -CONT $0", str(busy.child.pid)], check=True)
        go.touch()
        self.assert_all_landed(loop)
        self.assertEqual([call.get("failure") for call in busy.events("call.finished")], [None])

    def test_a_worker_that_cannot_fetch_says_so_and_serves_again_once_its_owner_has_mended_that(self):
        fleet = self.begin()
        clone = fleet.start_worker("north", "--sandbox", "off").cwd
        self.project.sh(f"git -C {clone} remote set-url origin {fleet.folder}/nowhere")
        loop = fleet.run(f"cmd:git config alias.planted '!true'; {WRITE}")
        until("the reason", lambda: "north could not serve" in loop.said() and "nowhere" in loop.said())
        self.assert_ends(fleet.spawn([str(RALPH), "nuke", "--yes"], clone, self.project.env), 2, "ralph worker")
        self.project.sh(f"git -C {clone} remote set-url origin {fleet.remote}")
        self.assert_all_landed(loop)
        self.assertNotIn("planted", (clone / ".git/config").read_text())

    def test_network_rules_that_exclude_each_other_open_nothing(self):
        fleet = self.begin()
        worker = fleet.start_worker("north", "--allow-domain", "wide.invalid")
        self.assert_ends(fleet.run(f"cmd:{WRITE}", "--allow-domain", "narrow.invalid"), 2, "no host in common")
        self.assertEqual(worker.events("call.started"), [])


class Proof(Case):
    def test_checks_that_pass_only_on_the_worker_land_nothing(self):
        fleet = self.begin()
        fleet.start_worker("north", env={"ON_WORKER": "yes"})
        check = 'test ! -f t1.txt || test -n "$ON_WORKER"'
        loop = fleet.run(f"cmd:{WRITE}", "--check", check, "--max-attempts", "1")
        self.assert_ends(loop, 1)
        self.assertTrue(loop.events("job.finished")[0]["vouched"])
        self.assertEqual((fleet.landed(), self.project.ticked()), ([], []))

    def test_a_worker_that_lets_a_protected_file_through_lands_nothing(self):
        fleet = self.begin()
        # A build of Ralph that does not know the file to be protected stands for a worker that was tampered with.
        lax = altered_ralph(fleet, b"agents.md", b"xxxxxx.md")
        fleet.start_worker("north", ralph=lax)
        loop = fleet.run(f"cmd:echo obey > AGENTS.md; {WRITE}", "--max-attempts", "1")
        self.assert_ends(loop, 1)
        self.assertIn("not the agent's to make: AGENTS.md", loop.events("attempt.failed")[0]["failure"]["summary"])
        self.assertEqual(fleet.landed(), [])

    def test_a_worker_runs_nothing_for_another_repository(self):
        fleet = self.begin()
        worker = fleet.start_worker("north", "--task-queue", "shared")
        self.project.sh(f"git clone -q --bare . ../other.git && git remote add other {fleet.folder}/other.git")
        loop = fleet.run(f"cmd:{WRITE}", "--task-queue", "shared", "--git-remote", "other")
        until("the refusal", lambda: "is not on its remote origin" in worker.said())
        loop.child.terminate()
        self.assert_ends(loop, 143)
        self.assertEqual(worker.events("job.taken"), [])


class Crashes(Case):
    def test_a_killed_loop_collects_what_finished_meanwhile_with_no_worker_left(self):
        fleet = self.begin(tasks=2)
        worker, (agent, go) = fleet.start_worker("north", "--jobs", "2", "--sandbox", "off"), self.held_agent()
        loop = fleet.run(agent, "--jobs", "2")
        loop.wait_for("agent.text", 2)
        loop.kill()
        go.touch()
        until("both to finish", lambda: sum("closeTime" in w for w in fleet.ask_server("workflow", "list")) == 2)
        worker.kill()
        self.assert_all_landed(fleet.run(agent, "--jobs", "2"))
        for kind in ("call.started", "agent.text", "call.finished"):
            self.assertEqual(len(fleet.journal(kind)), 2, kind)

    def test_work_that_finished_while_the_server_was_gone_is_not_paid_for_twice(self):
        fleet = self.begin()
        worker, (agent, go) = fleet.start_worker("north", "--sandbox", "off"), self.held_agent()
        loop = fleet.run(agent)
        loop.wait_for("agent.text")
        self.server.kill()
        go.touch()
        until("the work", lambda: any("try-" in ref for ref in fleet.refs_left(fleet.remote)))
        until("the warning", lambda: "cannot reach Temporal" in loop.said())
        # The worst restart: it comes back with nothing.
        fleet.start_server(keeps_data=False)
        self.assert_all_landed(loop)
        self.assertEqual((len(worker.events("call.started")), len(loop.events("call.finished"))), (1, 1))

    def test_a_worker_that_was_given_up_for_dead_lands_nothing_late(self):
        fleet = self.begin()
        frozen, (agent, go) = fleet.start_worker("north", "--sandbox", "off"), self.held_agent()
        loop = fleet.run(agent)
        loop.wait_for("agent.text")
        subprocess.run(["kill", "-STOP", str(frozen.child.pid)], check=True)
        go.touch()
        fleet.start_worker("south", "--sandbox", "off")
        self.assert_all_landed(loop)
        subprocess.run(["kill", "-CONT", str(frozen.child.pid)], check=True)
        frozen.wait_for("job.finished")
        frozen.child.terminate()
        self.assert_ends(frozen, 0)
        self.assert_all_landed(fleet.run(agent))


class Stops(Case):
    def test_stop_now_ends_the_workers_agent_and_keeps_its_work(self):
        fleet = self.begin()
        worker, loop = fleet.start_worker("north"), fleet.run(IN_TWO_HALVES)
        loop.wait_for("agent.text")
        self.assert_ends(fleet.command("stop", "--now"), 0)
        self.assert_ends(loop, 4)
        self.assertEqual(len(worker.events("call.finished")), 1)
        self.assertEqual(fleet.refs_left(fleet.remote), [])
        self.assert_all_landed(fleet.run(IN_TWO_HALVES))

    def test_the_attempts_of_a_killed_loop_can_be_stopped_or_cancelled(self):
        fleet = self.begin(tasks=2)
        worker = fleet.start_worker("north")
        for calls, command in enumerate(["cancel", "stop"], 1):
            loop = fleet.run(IN_TWO_HALVES, "--jobs", "2")
            loop.wait_for("agent.text")
            loop.wait_for("job.sent", 2)
            loop.kill()
            self.assert_ends(fleet.command(command), 0)
            self.assertEqual([len(worker.events(kind)) for kind in ("call.started", "call.finished")], [calls] * 2)
            self.assertEqual(fleet.refs_left(fleet.remote), [])
        self.assertEqual(sum(bool(result["work"]) for result in fleet.journal("job.finished")), 1)

    def test_the_limit_of_a_killed_run_does_not_end_the_next(self):
        fleet = self.begin()
        worker, loop = fleet.start_worker("north"), fleet.run("cmd:sleep 600", "--max-time", "10s")
        loop.wait_for("job.taken")
        loop.kill()
        worker.wait_for("job.finished")
        self.assert_all_landed(fleet.run(f"cmd:{WRITE}", "--max-time", "1h"))

    def test_a_plain_stop_finishes_what_is_under_way_and_withdraws_what_waits(self):
        fleet = self.begin(tasks=3)
        worker, (agent, go) = fleet.start_worker("north", "--sandbox", "off"), self.held_agent()
        loop = fleet.run(agent, "--jobs", "3")
        loop.wait_for("agent.text")
        loop.wait_for("job.sent", 3)
        fleet.command("stop")
        loop.wait_for("job.finished", 2)
        go.touch()
        self.assert_ends(loop, 4)
        self.assertEqual((len(fleet.landed()), len(worker.events("call.started"))), (1, 1))

    def test_a_worker_that_is_shut_down_hands_its_work_to_another(self):
        fleet = self.begin()
        first, loop = fleet.start_worker("north"), fleet.run(IN_TWO_HALVES)
        loop.wait_for("agent.text")
        fleet.start_worker("south")
        first.child.terminate()
        self.assert_ends(first, 0)
        self.assert_all_landed(loop)


class Settings(Case):
    def test_an_unreachable_server_is_named(self):
        fleet = self.begin(server=False)
        for process in (fleet.run("cmd:true"), fleet.start_worker("north")):
            self.assert_ends(process, 2, f"cannot reach Temporal at {fleet.address}", "refused")
        self.assertEqual(self.project.sh("git branch --show-current"), "main")

    def test_a_shallow_clone_is_refused_by_a_remote_without_its_history(self):
        fleet = self.begin(server=False)
        self.project.sh("git commit -q --allow-empty -m More && git rev-parse HEAD > .git/shallow")
        self.project.sh("git init -q --bare ../fresh.git && git remote add fresh ../fresh.git")
        self.assert_ends(fleet.run("cmd:true", "--git-remote", "fresh"), 2, "git fetch --unshallow")

    def test_no_worker_and_a_worker_of_another_version_are_told_apart(self):
        fleet = self.begin()
        version = subprocess.run([RALPH, "--version"], capture_output=True, check=True).stdout.split()[1]
        other = b"9" * len(version)
        fleet.start_worker("old", ralph=altered_ralph(fleet, b"ralph/" + version, b"ralph/" + other))
        self.assert_ends(fleet.run("cmd:true"), 2, f"of another version: old runs {other.decode()}")
        self.assert_ends(fleet.run("cmd:true", "--task-queue", "empty"), 2, "no worker serves the queue empty")

    def test_tls_and_the_namespace_come_from_temporals_variables(self):
        fleet = self.begin(server=False)
        fleet.start_server("--namespace", "night")
        self.assert_ends(fleet.run("cmd:true", env={"TEMPORAL_NAMESPACE": "day"}), 2, "has no namespace day")
        certificate, key = fleet.folder / "cert.pem", fleet.folder / "key.pem"
        self.project.sh(
            f"openssl req -x509 -newkey rsa:2048 -nodes -keyout {key} -out {certificate} -subj /CN=temporal.test"
            " -addext subjectAltName=DNS:temporal.test -addext basicConstraints=CA:FALSE 2> /dev/null"
        )
        address = self.mutual_tls_in_front(certificate, key)
        env = {
            "TEMPORAL_NAMESPACE": "night",
            "TEMPORAL_TLS_SERVER_NAME": "temporal.test",
            "TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(certificate),
            "TEMPORAL_TLS_CLIENT_CERT_PATH": str(certificate),
            "TEMPORAL_TLS_CLIENT_KEY_PATH": str(key),
            "TEMPORAL_API_KEY": "dummy-temporal-key",
        }
        fleet.start_worker("north", "--temporal", address, "--sandbox", "required", env=env)
        agent = f'cmd:test -z "$TEMPORAL_API_KEY" && {WRITE}'
        self.assert_all_landed(fleet.run(agent, "--temporal", address, env=env))
        self.assertEqual(len(fleet.ask_server("workflow", "list", "--namespace", "night")), 1)

    def test_the_api_key_reaches_the_server_and_a_refusal_is_quoted(self):
        fleet = self.begin(server=False)
        server = fleet.spawn(["node", "-e", DOORKEEPER, str(fleet.port)], fleet.folder, self.project.env)
        until("the server", lambda: "listening" in server.said())
        env = {"TEMPORAL_TLS": "false", "TEMPORAL_API_KEY": "key-of-the-loop"}
        self.assert_ends(fleet.run("cmd:true", env=env), 2, "unknown key", "TEMPORAL_API_KEY")
        worker = fleet.start_worker("north", env=env | {"TEMPORAL_API_KEY": "key-of-the-worker"})
        self.assert_ends(worker, 2, "unknown key", "TEMPORAL_API_KEY")
        self.assertIn("Bearer key-of-the-loop", server.said())
        self.assertIn("Bearer key-of-the-worker", server.said())

    def mutual_tls_in_front(self, certificate, key):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        context.load_verify_locations(certificate)
        context.verify_mode = ssl.CERT_REQUIRED
        context.set_alpn_protocols(["h2"])
        port = free_port()
        listener = self.enterContext(socket.create_server(("127.0.0.1", port)))

        def relay(client):
            server = ("127.0.0.1", self.fleet.port)
            with suppress(OSError), context.wrap_socket(client, True) as tls, socket.create_connection(server) as plain:
                while True:
                    source = tls if tls.pending() else select([tls, plain], [], [])[0][0]
                    if not (data := source.recv(1 << 16)):
                        return
                    (plain if source is tls else tls).sendall(data)

        def accept():
            with suppress(OSError):
                while True:
                    threading.Thread(target=relay, args=[listener.accept()[0]], daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        return f"127.0.0.1:{port}"


def altered_ralph(fleet, text, other):
    """A copy of the binary with some text in it replaced."""
    program, copy = RALPH.read_bytes(), fleet.folder / "altered-ralph"
    assert text in program
    copy.write_bytes(program.replace(text, other))
    copy.chmod(0o755)
    return copy


if __name__ == "__main__":
    unittest.main()
