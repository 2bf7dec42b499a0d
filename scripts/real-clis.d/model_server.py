"""A scripted model behind the four wire formats that the coding CLIs speak.

It asks for one shell command when a shell tool is on offer, and then says that it is done.
"""

import json
import math
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
INPUT, CACHED, OUTPUT = 1200, 200, 30
RESETS_AT = 4102444800
CALL_ID = "call_scripted"
SHELL_ARGUMENT = {
    "Bash": "command",
    "bash": "command",
    "run_shell_command": "command",
    "shell_command": "command",
    "exec_command": "cmd",
}


@dataclass(frozen=True)
class Turn:
    text: str
    tool: str | None = None
    arguments: Json | None = None
    call_id: str = CALL_ID


@dataclass(frozen=True)
class Script:
    """What the model does: `refusal` names an entry of REFUSALS, and `turns` take the place of `command`."""

    command: str = "echo hello > greeting.txt"
    answer: str = "Wrote the greeting."
    refusal: str | None = None
    # How many requests are refused before the rest are served. None is all of them.
    times: int | None = None
    turns: Iterator[Turn] | None = None
    # The answer ends with each word of eight hex digits in the conversation, as `ralph doctor --try` prints one.
    quotes_output: bool = False


# The status, then the error's name at Anthropic, OpenAI and Google, then its message.
REFUSALS = {
    "login": (401, "authentication_error", "invalid_api_key", "UNAUTHENTICATED", "That key is not known."),
    "limit": (429, "rate_limit_error", "usage_limit_reached", "RESOURCE_EXHAUSTED", "The usage limit has been reached"),
    "busy": (503, "overloaded_error", "server_is_overloaded", "UNAVAILABLE", "Overloaded"),
    "model": (404, "not_found_error", "model_not_found", "NOT_FOUND", "The model does not exist."),
    "context": (400, "invalid_request_error", "context_length_exceeded", "INVALID_ARGUMENT", "prompt is too long"),
}


def refuse(path: str, refusal: str) -> tuple[int, dict[str, str], Json]:
    if refusal == "throttle":
        words = "You have exhausted your capacity on this model. Your quota will reset after 1s."
        delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"}
        return 429, {}, {"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": words, "details": [delay]}}
    status, anthropic, openai, google, message = REFUSALS[refusal]
    limit = refusal == "limit"
    if "/messages" in path:
        unified = {"status": "rejected", "reset": str(RESETS_AT), "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in unified.items()}
        headers["retry-after"] = "7200"
        return status, headers if limit else {}, {"type": "error", "error": {"type": anthropic, "message": message}}
    if "/models/" in path:
        error: Json = {"code": status, "status": google, "message": message}
        if limit:
            error["message"] = "You have exhausted your capacity on this model. Your quota will reset after 2h0m0s."
            error["details"] = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7200s"}]
        return status, {}, {"error": error}
    reset = {"resets_at": RESETS_AT} if limit else {}
    return status, {}, {"error": {"type": openai, "code": openai, "message": message, **reset}}


def names_in(value: Any) -> Iterator[str]:
    """Every `name` at any depth, since each format nests its tools differently."""
    if isinstance(value, dict):
        if isinstance(value.get("name"), str):
            yield value["name"]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from names_in(item)


def next_turn(script: Script, request: Json) -> Turn:
    sent = json.dumps(request)
    shell = next((name for name in names_in(request) if name in SHELL_ARGUMENT), None)
    if shell and script.turns:
        return next(script.turns, Turn(script.answer))
    if shell is None or CALL_ID in sent or '"functionResponse"' in sent:
        printed = re.findall(r"(?<![0-9a-f-])[0-9a-f]{8}(?![0-9a-f-])", sent.replace("\\n", " "))
        return Turn(" ".join([script.answer, *printed]) if script.quotes_output else script.answer)
    return Turn("Running it.", shell, {SHELL_ARGUMENT[shell]: script.command})


def messages(turn: Turn, request: Json) -> Iterator[Json]:
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": 1}
    head = {"id": f"msg_{len(request['messages'])}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": {**head, "model": request["model"], "usage": usage}}
    blocks: list[tuple[Json, Json]] = [({"type": "text", "text": ""}, {"type": "text_delta", "text": turn.text})]
    if turn.tool:
        use: Json = {"type": "tool_use", "id": turn.call_id, "name": turn.tool, "input": {}}
        blocks.append((use, {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "tool_use" if turn.tool else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT}}
    yield {"type": "message_stop"}


def responses(turn: Turn, _request: Json) -> Iterator[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn.text}]}
    if turn.tool:
        item = {"type": "function_call", "call_id": CALL_ID, "name": turn.tool, "arguments": json.dumps(turn.arguments)}
    usage = {
        "input_tokens": INPUT,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": INPUT + OUTPUT,
    }
    yield {"type": "response.created", "response": {"id": "resp"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": "resp", "usage": usage}}


def completions(turn: Turn, _request: Json) -> Iterator[Json]:
    delta: Json = {"role": "assistant", "content": turn.text}
    if turn.tool:
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": CALL_ID, "type": "function", "function": function}]
    usage = {"prompt_tokens": INPUT, "prompt_tokens_details": {"cached_tokens": CACHED}, "completion_tokens": OUTPUT}
    stop = "tool_calls" if turn.tool else "stop"
    yield {"id": "chat", "choices": [{"index": 0, "delta": delta}]}
    yield {"id": "chat", "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage}


def contents(turn: Turn, _request: Json) -> Iterator[Json]:
    parts: list[Json] = [{"text": turn.text}]
    if turn.tool:
        parts.append({"functionCall": {"name": turn.tool, "args": turn.arguments}})
    usage = {"promptTokenCount": INPUT, "cachedContentTokenCount": CACHED, "candidatesTokenCount": OUTPUT}
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {**usage, "totalTokenCount": INPUT + OUTPUT},
    }


FORMATS: dict[str, Callable[[Turn, Json], Iterator[Json]]] = {
    "/messages": messages,
    "/responses": responses,
    "/chat/completions": completions,
    ":streamGenerateContent": contents,
}


class ModelServer(ThreadingHTTPServer):
    """Serves from a thread of its own, on a free port, and keeps what it was sent."""

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.requests: list[Json] = []
        self.refused_sockets = 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: ModelServer
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        """Refuses a WebSocket, as many proxies do."""
        self.server.refused_sockets += self.headers["upgrade"] == "websocket"
        self.answer(403, {}, "Forbidden")

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        speak = next((speak for ending, speak in FORMATS.items() if path.endswith(ending)), None)
        self.server.requests.append(request)
        script = self.server.script
        if speak is None or script.refusal and len(self.server.requests) <= (script.times or math.inf):
            status, headers, error = refuse(path, script.refusal or "model")
            self.answer(status, {"content-type": "application/json", **headers}, json.dumps(error))
            return
        body = ""
        for event in speak(next_turn(self.server.script, request), request):
            body += f"event: {event['type']}\n" if "type" in event else ""
            body += f"data: {json.dumps(event)}\n\n"
        body += "data: [DONE]\n\n" if speak is completions else ""
        self.answer(200, {"content-type": "text/event-stream"}, body)

    def answer(self, status: int, headers: dict[str, str], body: str) -> None:
        self.send_response(status)
        for name, value in {**headers, "content-length": str(len(body.encode()))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the report readable."""
