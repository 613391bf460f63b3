"""A real HTTP server on loopback with scripted models.

`dialects` has each provider's whole replies, and `wire_formats` the streamed ones.
"""

import json
import random
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """An answer outside the usual: a status, a body and headers. Status 0 drops the connection.

    A body that is an iterator is sent a part at a time.
    """

    status: int
    body: object = field(default_factory=lambda: {"error": {"message": "scripted failure"}})
    headers: dict = field(default_factory=dict)


def table(prompt, title):
    """The rows of one of the observation's text tables."""
    found = re.search(rf"^{title}.*\n((?:.*\|.*\n?)+)", prompt, re.MULTILINE)
    lines = [line.split("|") for line in found[1].splitlines()] if found else [[]]
    return [dict(zip(lines[0], cells, strict=True)) for cells in lines[1:]]


def prompt_of(request):
    return request["messages"][1]["content"]


def step_of(request):
    return int(re.search(r"Step (\d+)", prompt_of(request))[1])


def plays(request):
    text = json.dumps(move_for(prompt_of(request)))
    return f"<think>Let me see.</think>Here is my move:\n```json\n{text}\n```"


def move_for(prompt):
    """Reads an observation, and always takes an allowed action other than Continue."""
    step = int(re.search(r"Step (\d+)", prompt)[1])
    kind, about = re.search(r"DECISION: (\w+) \((.*)\)", prompt).groups()
    allowed = prompt.rpartition("Allowed: ")[2]
    if kind == "in_match":
        action = ("MatchTactics", {"play_style": "counter"})
    elif kind == "offer":
        offer = next(o for o in table(prompt, "OFFERS") if f" {o['offer_id']} " in about)
        action = ("RejectOffer", {key: offer[key] for key in ("player_id", "offer_id")})
    elif kind == "market" and "MakeBid" in allowed and step % 5 == 0:
        target = max(table(prompt, "MARKET"), key=lambda row: int(row["reputation"]))
        budget = int(re.search(r"Transfer budget (\d+)", prompt)[1])
        room = re.search(r"wage bill (\d+) of (\d+)", prompt)
        name = "MakeBid" if int(target["wage"]) <= int(room[2]) - int(room[1]) else "SetLineup"
        fee = min(int(1.4 * int(target["value"])), budget)
        action = (name, {"player_id": target["id"], "fee": f"{fee:,}", "player_ids": []})
    else:
        fit = [p for p in table(prompt, "SQUAD") if not re.search("injured|suspended", p["notes"])]
        fit.sort(key=lambda p: -int(p["ovr"]) - 0.4 * int(p["cond"]))
        wanted = re.findall(r"^\S+\|[^|]+\|\w\w\|(\w\w)\|", prompt, re.MULTILINE)
        picked = [p["id"] for pos in set(wanted) for p in _best(fit, pos, wanted.count(pos))]
        action = ("SetMatchPlan", {"player_ids": sorted(picked), "play_style": "Balanced"})
    return {"action": action[0], "params": action[1]}


def tool_call_after(result):
    """What a model that plays through tools does next; None once the episode is over."""
    if "The episode is over" in result:
        return None
    if "DECISION: " not in result:
        return "observe", {}
    return "act", {"action": move_for(result), "step": int(re.search(r"Step (\d+)", result)[1])}


def _best(players, position, count):
    return [player for player in players if player["pos"] == position][:count]


def continues(request):
    return '{"action": "Continue"}'


def stumbles(request):
    """Skips now and then, and is unreadable now and then, on one try or on both."""
    if step_of(request) % 7 == 3 and (step_of(request) % 2 or len(request["messages"]) == 2):
        return "Let me think about it."
    return '{"action": "Continue"}' if step_of(request) % 11 == 0 else plays(request)


def as_in_the_paper(request):
    """Skips 1% of decisions, but 58% as Manager, where it also drops half of its other bids."""
    prompt, reply = prompt_of(request), plays(request)
    share = 0.79 if "MakeBid" in reply else 0.58
    is_manager = "ListPlayer" in request["messages"][0]["content"]
    skips = random.Random(prompt).random() < (share if is_manager else 0.01)
    return continues(request) if skips else reply


def completion(request, content, **usage):
    sent = sum(len(str(message.get("content"))) for message in request["messages"]) // 4
    usage = {"prompt_tokens": sent, "completion_tokens": len(content or "") // 4} | usage
    message = {"role": "assistant", "content": content}
    return {
        "id": "fake",
        "object": "chat.completion",
        "created": 0,
        "model": f"{request['model']}-served",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": usage | {"total_tokens": usage["prompt_tokens"] + usage["completion_tokens"]},
    }


def tool_calling(request, *calls):
    """A reply that calls each (name, arguments)."""
    body = completion(request, None, completion_tokens=9 * len(calls))
    functions = ({"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls)
    body["choices"][0]["finish_reason"] = "tool_calls"
    body["choices"][0]["message"]["tool_calls"] = [
        {"id": f"call_{number}", "type": "function", "function": function}
        for number, function in enumerate(functions)
    ]
    return Raw(200, body)


class FakeProvider(ThreadingHTTPServer):
    """Set `script` to a function from a request to a reply's text, or to a `Raw`."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, script=plays):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = script, []
        self.billed = []  # the model and the usage of each reply
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A killed client breaks its connection, which is no fault here."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= {"path": self.path, "headers": {k.lower(): v for k, v in self.headers.items()}}
        self.server.requests.append(request)
        try:
            answer = self.server.script(request)
        except Exception as error:
            answer = Raw(400, {"error": {"message": f"the script failed: {error!r}"}})
        if not isinstance(answer, Raw):
            answer = Raw(200, completion(request, answer))
        if isinstance(answer.body, dict) and "usage" in answer.body:
            self.server.billed.append((request.get("model"), answer.body["usage"]))
        if answer.status == 0:
            self.close_connection = True
            return
        if isinstance(answer.body, Iterator):
            self.send_response(answer.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.close_connection = True
            for part in answer.body:
                self.wfile.write(part)
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (headers | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
