import asyncio
import http.client
import json
import math
import os
import re
from contextlib import ExitStack, asynccontextmanager
from urllib.parse import urlsplit

import httpx2
import jsonschema
import pytest
from filelock import FileLock
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from pitch2board import load_rules
from pitch2board.analysis import load
from pitch2board.game.simulation import PLAYING
from pitch2board.game.text.prompts import briefing
from pitch2board.sim.jit.code_cache import code_folder
from tests.fake_provider import tool_call_after
from tests.helpers import P2B, lines_of, scripted_season, started

pytestmark = pytest.mark.slow

SERVE = ("serve", "--tier", "coach", "--scenario", "title", "--seed", "1", "--world", "compact")


def over_stdio(*more):
    arguments = [*P2B[1:], *SERVE, "--out", "run", *more]
    return Client(StdioServerParameters(command=P2B[0], args=arguments, env=dict(os.environ)))


@asynccontextmanager
async def over_http(url, token):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as session,
        Client(streamable_http_client(url, http_client=session)) as client,
    ):
        yield client


@pytest.fixture
def http_server(request):
    with started(*SERVE, "--http", "--out", "run", *getattr(request, "param", ())) as process:
        found = next(
            filter(None, (re.search(r"(http\S+) .* token (\w+)", x) for x in process.stderr))
        )
        yield found.groups()
        process.terminate()


async def text_of(client, name, arguments=None):
    return (await client.call_tool(name, arguments or {})).content[0].text


async def play(client, decisions=1000):
    shown = [await text_of(client, "observe")]
    while len(shown) <= decisions and (call := tool_call_after(shown[-1])):
        shown.append(await text_of(client, *call))
    return shown


def test_a_stdio_client_stops_resumes_and_has_played_the_same_game():
    async def visits():
        async with over_stdio() as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            assert tools == ["briefing", "observe", "act", "score"]
            assert (await client.call_tool("score", {})).is_error
            text, first = await text_of(client, "briefing"), await play(client, 10)
        async with over_stdio() as client:
            rest = await play(client)
            assert (await client.call_tool("act", {"action": "Continue"})).is_error
            return text, first + rest[1:], json.loads(await text_of(client, "score"))

    text, seen, score = asyncio.run(visits())
    game, shown = scripted_season()
    assert (text, seen) == (briefing(game.spec, load_rules()), shown)
    assert (score["score"], score["digest"]) == (game.results[0].score, game.digest)
    assert "expected" not in json.dumps(score)
    row = load("run").seasons.set_index("agent").loc["mcp"]
    assert (row["finished"], row["digest"], math.isfinite(row["z"])) == (True, game.digest, True)


def test_an_http_client_meets_the_rules_for_malformed_stale_and_parallel_calls(http_server):
    async def visit():
        async with over_http(*http_server) as client:
            first = await client.call_tool("act", {})
            assert first.is_error
            assert "Allowed now: Continue, SetLineup" in first.content[0].text
            assert "Step 1," in await text_of(client, "act", {"action": 7, "step": 0})
            move = {"action": {"action": "Continue"}, "step": 1}
            answers = await asyncio.gather(*(client.call_tool("act", move) for _ in range(8)))
            assert sorted(answer.is_error for answer in answers) == [False] + [True] * 7
            assert all("Step 2," in answer.content[0].text for answer in answers)
            forms = [
                {"action": "SetTactics", "params": {"play_style": "Counter"}},
                {"action": '{"action": "SetTactics", "params": {"play_style": "Defensive"}}'},
                {"action": {"action": "settactics", "play_style": "high press"}},
            ]
            await asyncio.gather(*(client.call_tool("act", form) for form in forms))
            assert (await client.call_tool("reset", {})).is_error
            await play(client)

    asyncio.run(visit())
    row = load("run").seasons.set_index("agent").loc["mcp"]
    counts = [row[name] for name in ("malformed", "unreadable", "skipped", "acted", "finished")]
    assert counts == [2, 1, 1, 36, True]
    assert lines_of("run", "mcp")[1]["answer"] == "{}"


def test_a_wrong_token_or_a_foreign_origin_is_refused(http_server):
    url, token = http_server
    assert urlsplit(url).hostname == "127.0.0.1"

    def status(**headers):
        connection = http.client.HTTPConnection(urlsplit(url).netloc)
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        message["params"] = {"name": "act", "arguments": {"action": "Continue"}}
        usual = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        connection.request("POST", "/mcp", json.dumps(message), usual | headers)
        return connection.getresponse().status

    right = f"Bearer {token}"
    assert [status(), status(Authorization="Bearer é"), status(Authorization=token)] == [401] * 3
    for origin in ("https://elsewhere.example", "http://localhost.example", "null"):
        assert status(Authorization=right, Origin=origin) == 403
    assert len(lines_of("run", "mcp")) == 1
    assert status(Authorization=right, Origin="http://localhost:6274") == 200


def test_a_client_is_greeted_while_the_engine_is_still_compiling():
    async def visit():
        with ExitStack() as compiling:
            for entry in PLAYING:
                compiling.enter_context(FileLock(code_folder() / f"{entry.__name__}.compiling"))
            async with over_stdio("--detailed") as client:
                listed = await client.list_tools()
                compiling.close()
                return listed.tools, await text_of(client, "observe")

    tools, seen = asyncio.run(asyncio.wait_for(visit(), 300))
    assert (len(tools), "Step 0" in seen) == (4, True)
    assert "anyOf" in tools[2].input_schema["properties"]["action"]


def test_a_server_that_cannot_open_its_episode_exits_though_its_client_stays():
    with started(*SERVE, "--name", "greedy") as process:
        assert process.wait(120) == 2
        assert len(process.stderr.readlines()) == 1


@pytest.mark.parametrize("http_server", [["--detailed"]], indirect=True)
def test_detailed_tools_give_shapes_count_a_malformed_call_and_tell_more_at_the_end(http_server):
    async def visit():
        async with over_http(*http_server) as client:
            act = next(tool for tool in (await client.list_tools()).tools if tool.name == "act")
            assert (await client.call_tool("act", {"action": {"action": "Dance"}})).is_error
            await play(client)
            return act.input_schema, json.loads(await text_of(client, "score"))

    schema, score = asyncio.run(visit())
    *shapes, anything = schema["properties"]["action"]["anyOf"]
    assert anything.keys() == {"description"}
    for line in lines_of("run", "mcp"):
        if line["type"] == "decision":
            jsonschema.validate(line["action"], {"anyOf": shapes})
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            {"action": "SetTactics", "params": {"play_style": 1}}, {"anyOf": shapes}
        )
    assert [line["type"] for line in lines_of("run", "mcp")].count("malformed") == 1
    seasons = load("run", participants=True).seasons.set_index("agent")
    assert score["expected_score"] == seasons.loc["mcp", "expected_score"]
    assert score["reference"] == {name: seasons.loc["greedy", name] for name in score["reference"]}
