"""A small agent CLI for the launcher's tests: `stand_in_cli.py HABIT URL SESSION PROMPT`."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from fake_provider import tool_call_after


def call(name, arguments):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    message["params"] = {"name": name, "arguments": arguments}
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers["Authorization"] = f"Bearer {os.environ['CLUB_TOKEN']}"
    request = urllib.request.Request(url, json.dumps(message).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)["result"]["content"][0]["text"]


habit, url, session, prompt = sys.argv[1:]
history = Path.home() / session
seen = {
    "argv": sys.argv,
    "env": dict(os.environ),
    "cwd": str(Path.cwd()),
    "files": list(map(str, Path().iterdir())),
}
seen["resumed"] = history.exists()
print(json.dumps({"seen": seen}), flush=True)
history.touch()
if habit in ("plays", "stops", "dies", "hangs") and not seen["resumed"]:
    helpers = [subprocess.Popen(["sleep", "600"], start_new_session=x) for x in (False, True)]
    time.sleep(0.5)  # so that the launcher notices them
if habit == "deaf":
    sys.exit("no route to the server")
if habit == "loses its provider" and seen["resumed"]:
    sys.exit("Error: connection refused")
result = call("observe", {})
for turn in range(1000):
    if (habit in ("stops", "loses its provider") and turn == 20) or habit == "idle":
        break
    if (habit, turn) == ("dies", 20):
        os.kill(os.getpid(), signal.SIGKILL)
    if (habit, turn) == ("hangs", 20):
        time.sleep(600)
    wanted = ("observe", {}) if habit == "loops" else tool_call_after(result)
    if wanted is None:
        break
    print(json.dumps({"usage": {"input_tokens": 1000, "output_tokens": 10}}), flush=True)
    result = call(*wanted)
    print(json.dumps({"result": result}), flush=True)
