"""A real model on real servers. Needs `llama-server` on PATH; Ollama's tests need `ollama`."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.helpers import ONE_WORLD_FLAGS, ROOT, lines_of, p2b
from tests.real_model.weights import MODEL, SMALLEST, gguf_of

THREADS = os.environ.get("LOCAL_THREADS", str(os.cpu_count()))
A_FEW_CALLS = ("--price", "100,0", "--max-cost", "0.7")  # a cap is the way to stop early


def fetched(address):
    with urllib.request.urlopen(address) as response:
        return response.read().decode()


@contextmanager
def serving(command_for, ready):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, env = command_for(port)
    address = f"http://127.0.0.1:{port}"
    with (
        Path("server.log").open("wb") as log,
        subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=env) as server,
    ):
        try:
            while server.poll() is None:
                with suppress(OSError):
                    fetched(address + ready)
                    break
                time.sleep(0.5)
            assert server.poll() is None, Path("server.log").read_text()
            yield address
        finally:
            server.terminate()


def llama_server(context, *more):
    assert shutil.which("llama-server"), "install llama.cpp, for example from conda-forge"
    flags = ("-m", gguf_of(MODEL), "-c", context, "-np", 1, "-t", THREADS)
    flags += ("--host", "127.0.0.1", "--jinja", "--metrics")
    flags += more or ("-fa", "off", "-ctk", "f32", "-ctv", "f32")
    return serving(lambda port: (["llama-server", *flags, "--port", port], None), "/health")


def evaluated(table, *more):
    Path("model.toml").write_text(table)
    done = p2b("evaluate", "--models", "model.toml", *ONE_WORLD_FLAGS, "--out", "run", *more)
    print(done.stderr, done.stdout)
    return done


def figures():
    rows = json.loads(p2b("report", "run", "--format", "json").stdout)["summary"]
    return next(row for row in rows if row["agent"] != "greedy")


def test_too_small_a_context_is_named():
    with llama_server(2048) as address:
        done = evaluated(f'[models.m]\nmodel = "openai/m"\napi_base = "{address}/v1"')
    assert done.returncode == 2
    assert re.search("does not fit the context.*llama.cpp: -c", done.stderr)


def test_too_few_tokens_for_a_reply_are_named():
    # Left to itself, the model sometimes ends a reply within two tokens.
    with llama_server(8192, "--ignore-eos", "-fa", "off") as address:
        table = f'[models.m]\nmodel = "openai/m"\napi_base = "{address}/v1"\nparams.max_tokens = 2'
        done = evaluated(table, *A_FEW_CALLS)
    assert re.search("ran out of tokens.*Raise max_tokens", done.stderr)
    assert figures()["cut_off"] == figures()["calls"] > 0
    assert "(suspect)" in done.stdout


@pytest.fixture
def ollama():
    if not shutil.which("ollama"):
        pytest.skip("needs ollama")
    env = {"PATH": os.environ["PATH"], "HOME": str(Path.cwd()), "OLLAMA_NO_CLOUD": "1"}
    Path("Modelfile").write_text(f"FROM {gguf_of(SMALLEST)}\nPARAMETER num_thread {THREADS}\n")

    def command(port):
        env["OLLAMA_HOST"] = f"127.0.0.1:{port}"
        return ["ollama", "serve"], env

    with serving(command, "/api/version") as address:
        subprocess.run(["ollama", "create", "m"], env=env, check=True, capture_output=True)
        yield f'[models.m]\nmodel = "ollama_chat/m"\napi_base = "{address}"\nparams.max_tokens = 4'


def test_ollama_is_given_room_for_the_whole_prompt(ollama):
    evaluated(ollama, *A_FEW_CALLS)
    calls = [line for line in lines_of("run", "stateless") if line["type"] == "call"]
    assert calls[-1]["input_tokens"] > calls[0]["input_tokens"] > 3500
    assert figures()["truncated"] == 0


def test_a_prompt_that_ollama_cuts_is_noticed(ollama):
    done = evaluated(ollama + "\nparams.num_ctx = 2048", *A_FEW_CALLS)
    assert re.search("truncated prompt.*num_ctx", done.stderr)
    assert figures()["truncated"] == figures()["calls"]


def test_a_season_is_counted_as_the_server_counts_it_and_verifies():
    example = (ROOT / "examples/local-model.toml").read_text()
    with llama_server(8192) as address:
        done = evaluated(example.replace("http://127.0.0.1:8080", address))
        counts = dict(re.findall(r"^llamacpp:(\w+) (\S+)", fetched(f"{address}/metrics"), re.M))
    row = figures()
    print(counts, {name: value for name, value in row.items() if name.endswith("_tokens")})
    assert (done.returncode, row["decisions"], row["truncated"]) == (0, 38, 0)
    # The server counts the prompt's tokens that it did not find in its cache.
    assert row["input_tokens"] - row["cached_tokens"] == float(counts["prompt_tokens_total"])
    assert row["output_tokens"] == float(counts["tokens_predicted_total"])
    assert p2b("verify", "run").returncode == 0


def test_a_model_plays_through_tools():
    template = Path(__file__).with_name("with_tools.jinja")
    with llama_server(8192, "--chat-template-file", template, "-fa", "on") as address:
        table = f'[models.m]\nmodel = "openai/m"\napi_base = "{address}/v1"\n'
        table += 'params = { tool_choice = "required", parallel_tool_calls = false, '
        table += "max_tokens = 300, temperature = 0 }"
        evaluated(table, "--scaffold", "tools", "--price", "100,0", "--max-cost", "4")
    lines = lines_of("run", "tools")
    called = {line["step"] for line in lines if line.get("tool_calls")}
    read = {line["step"] for line in lines if line["type"] == "decision" and line["action"]}
    print([line.get("tool_calls") for line in lines if line["type"] == "call"])
    assert len(called & read) >= 5
