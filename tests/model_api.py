"""A scripted model API on loopback, in the dialects of Anthropic, OpenAI (Responses and Chat) and Gemini.

The newest prompt picks a script, and each request of that turn is answered with the script's next step:

    %%bash COMMAND%%   run a command       %%risky COMMAND%%   the same, asking to leave any sandbox
    %%say TEXT%%       reply and stop      %%tool NAME JSON%%  call any tool
    %%hold NAME%%      send nothing until `release(NAME)`, then stop
    %%fail bad%%       a 400               %%fail limit%%      a usage limit that resets in two hours

A prompt is its own script, unless a rule given to `on` matches it. After the last step the reply is "done.".
"""

import itertools
import json
import re
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STEP = re.compile(r"%%(\w+) ?(.*?)%%", re.S)
TOKENS_IN, TOKENS_OUT = 1200, 34
SHELLS = {"Bash": "command", "bash": "command", "run_shell_command": "command", "exec_command": "cmd"}
serials = itertools.count(1)


@dataclass
class Turn:
    """The end of a conversation: its newest prompt, and the results of the tools called since."""

    tools: list[str]
    prompt: str = ""
    results: list[str] = field(default_factory=list)

    def hear(self, text):
        if text and not text.lstrip().startswith(("<system-reminder>", "<environment_context>")):
            self.prompt, self.results = text, []


@dataclass
class Reply:
    text: str = ""
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"scripted_{next(serials)}")


def parts(content):
    return [{"text": content}] if isinstance(content, str) else content or []


def text_of(content):
    return "\n".join(part.get("text", "") for part in parts(content))


class Anthropic:
    def read(self, body):
        turn = Turn([tool["name"] for tool in body.get("tools", [])])
        for part in (p for m in body["messages"] if m["role"] == "user" for p in parts(m["content"])):
            if part.get("type") == "tool_result":
                turn.results.append(text_of(part.get("content")))
            turn.hear(part.get("text"))
        return turn

    def stream(self, reply, model):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
        if reply.tool:
            block = {"type": "tool_use", "id": f"toolu_{reply.id}", "name": reply.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        message = {"id": reply.id, "type": "message", "role": "assistant", "model": model, "content": []}
        stop = {"stop_reason": "tool_use" if reply.tool else "end_turn"}
        return [
            {"type": "message_start", "message": message | {"usage": {"input_tokens": TOKENS_IN}}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": TOKENS_OUT}},
            {"type": "message_stop"},
        ]

    def limit(self):
        return {"type": "rate_limit_error", "message": "Usage limit reached"}


class Responses:
    def read(self, body):
        turn = Turn([tool.get("name", "") for tool in body.get("tools") or []])
        for item in body["input"]:
            if item.get("role") == "user":
                turn.hear(text_of(item["content"]))
            elif item.get("type", "").endswith("call_output"):
                turn.results.append(text_of(item["output"]))
        return turn

    def stream(self, reply, model):
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": reply.text}],
        }
        if reply.tool:
            arguments = json.dumps(reply.arguments)
            item = {"type": "function_call", "call_id": reply.id, "name": reply.tool, "arguments": arguments}
            if reply.tool.startswith("mcp__"):
                item["namespace"], item["name"] = reply.tool.rsplit("__", 1)
        usage = {
            "input_tokens": TOKENS_IN,
            "output_tokens": TOKENS_OUT,
            "total_tokens": TOKENS_IN + TOKENS_OUT,
        }
        return [
            {"type": "response.created", "response": {"id": reply.id}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": reply.id, "usage": usage}},
        ]

    def limit(self):
        return {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": int(time.time()) + 7200}


class Chat:
    def read(self, body):
        turn = Turn([tool["function"]["name"] for tool in body.get("tools") or []])
        for message in body["messages"]:
            if message["role"] == "user":
                turn.hear(text_of(message["content"]))
            elif message["role"] == "tool":
                turn.results.append(text_of(message["content"]))
        return turn

    def stream(self, reply, model):
        delta = {"role": "assistant", "content": reply.text}
        if reply.tool:
            function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
            delta["tool_calls"] = [{"index": 0, "id": reply.id, "type": "function", "function": function}]
        chunk = {
            "id": reply.id,
            "object": "chat.completion.chunk",
            "created": int(time.time()),
            "model": model,
        }
        last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.tool else "stop"}
        usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
        return [
            chunk | {"choices": [{"index": 0, "delta": delta}]},
            chunk | {"choices": [last], "usage": usage},
        ]

    def limit(self):
        return {"type": "insufficient_quota", "code": "insufficient_quota", "message": "Out of quota"}


class Gemini:
    def read(self, body):
        turn = Turn(
            [f["name"] for tool in body.get("tools", []) for f in tool.get("functionDeclarations", [])]
        )
        for part in (
            p for content in body["contents"] if content.get("role") == "user" for p in content["parts"]
        ):
            if "functionResponse" in part:
                turn.results.append(json.dumps(part["functionResponse"]["response"]))
            turn.hear(part.get("text"))
        return turn

    def stream(self, reply, model):
        part = (
            {"functionCall": {"name": reply.tool, "args": reply.arguments}}
            if reply.tool
            else {"text": reply.text}
        )
        usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [
            {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": sum(usage.values())}}
        ]

    def limit(self):
        violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
        detail = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}
        return {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Out of quota", "details": [detail]}


DIALECTS = {
    "/messages": Anthropic(),
    "/responses": Responses(),
    "/completions": Chat(),
    ":streamGenerateContent": Gemini(),
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        dialect = next((dialect for ending, dialect in DIALECTS.items() if path.endswith(ending)), None)
        if dialect is None:
            return self.refuse(404, {"message": "not scripted"})
        turn = dialect.read(body)
        verb, argument = self.server.next_step(turn)
        if (verb, argument) == ("fail", "limit"):
            return self.refuse(429, dialect.limit(), {"retry-after": "7200"})
        if verb == "fail":
            return self.refuse(400, {"type": "invalid_request_error", "code": 400, "message": "Bad request"})
        if verb == "hold":
            self.server.gates[argument].wait()
        events = dialect.stream(reply_for(verb, argument, turn), body.get("model"))
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        stream = "".join(
            f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True)
        )
        return self.answer(200, stream, {"content-type": "text/event-stream"})

    def refuse(self, status, error, headers=None):
        body = json.dumps({"type": "error", "error": error})
        self.answer(status, body, {"content-type": "application/json", **(headers or {})})

    def answer(self, status, body, headers):
        with suppress(ConnectionError):  # The agent was interrupted.
            self.send_response(status)
            for name, value in {**headers, "content-length": len(body.encode())}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def reply_for(verb, argument, turn):
    if verb == "tool":
        name, _, arguments = argument.partition(" ")
        return Reply(tool=name, arguments=json.loads(arguments))
    if verb in ("bash", "risky"):
        shell = next(name for name in SHELLS if name in turn.tools)
        arguments = {SHELLS[shell]: argument}
        if verb == "risky" and shell == "exec_command":
            arguments |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
        return Reply(tool=shell, arguments=arguments)
    return Reply(argument if verb == "say" else "done.")


class ModelApi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.rules = []
        self.turns = []  # What each request showed, side requests such as titles left out.
        self.gates = defaultdict(threading.Event)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        for name in list(self.gates):
            self.release(name)
        self.shutdown()
        self.server_close()

    def on(self, pattern, script):
        """Answer matching prompts with this script, or what it returns for the match. First rule wins."""
        self.rules.append((pattern, script))

    def release(self, name):
        self.gates[name].set()

    @property
    def prompts(self):
        """The prompt of each turn that reached the model."""
        return [turn.prompt for turn in self.turns if not turn.results]

    @property
    def results(self):
        """What each tool call gave back."""
        return [turn.results[-1] for turn in self.turns if turn.results]

    def next_step(self, turn):
        if not turn.tools or "SUGGESTION MODE" in turn.prompt:
            return "say", '{"title": "Scripted"}'
        self.turns.append(turn)
        script = turn.prompt
        for pattern, rule in self.rules:
            if match := re.search(pattern, turn.prompt):
                script = rule(match) if callable(rule) else rule
                break
        return next(iter(STEP.findall(script)[len(turn.results) :]), ("say", "done."))
