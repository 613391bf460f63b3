"""What `facts` leaves out. `v1-wording.json` holds it.

`python -m tests.frozen.wording` printed that file, and wrote `v1.pickle.xz`, with version 1.
"""

import asyncio
import functools
import itertools
import json
import lzma
import os
import pickle
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from mcp import Client, StdioServerParameters, stdio_client

from pitch2board import Episode, evaluate, render
from pitch2board.envs import ClubEnv
from pitch2board.game.text.replies import read_reply
from tests.fake_provider import FakeProvider, continues, move_for
from tests.frozen.facts import short_hash
from tests.frozen.own_agent import Stubborn
from tests.helpers import P2B

PICKLES = Path(__file__).with_name("v1.pickle.xz")
WORLD = {"world": "compact", "scenario": "rebuild", "seeds": 1, "quiet": True}
GARBAGE = [
    "",
    "I think we should attack.",
    '{"action": "Continue"',
    '{"action": "Invest", "params": {"facility": "academy"}}',
    '{"action": "SetTactics", "params": {"play_style": "Gegenpress"}}',
    '{"action": "SetTactics", "params": {"play_style": "Counter", "formation": "1-2-7"}}',
    '{"action": "MakeBid", "params": {"player_id": "P1"}}',
    '{"action": "MakeBid", "params": {"player_id": "P1", "fee": "12.5"}}',
    '{"action": "RenewContract", "params": {"player_id": "P1", "years": "many"}}',
    '{"action": "SetLineup", "params": {"player_ids": 7}}',
    '{"action": "MatchTactics"}',
    "<think>" + "long " * 900,
]


def hashed(values):
    return short_hash(json.dumps(value).encode() for value in values)


def move(seen):
    return json.dumps(move_for(render(seen)))


def observations():
    """Every one of two seasons, as JSON; and those in matches, as text."""
    found = {}
    for tier in ("coach", "recruiter", "manager"):
        env = ClubEnv(tier=tier, control="inmatch", seasons=2, world="compact", actions="simple")
        env.reset(seed=3)
        shown, live = [], []
        while not env.episode.done:
            allowed = np.flatnonzero(env.action_masks())
            env.step(allowed[len(shown) * 7 % len(allowed)])
            shown.append(render(seen := env.episode.observe(), "json"))
            live += [render(seen)] if seen.live_match else []
        found[tier] = {"json": hashed(shown), "in a match": hashed(live)}
    return found


def refusals():
    """Each of many wrong actions, at one decision of each kind."""
    found = set()
    for tier in ("coach", "manager"):
        game, met = Episode(tier, "moneyball", 5, control="inmatch", world="compact"), set()
        while not (seen := game.observe()).done:
            if (kind := (seen.decision, seen.transfer_window_open)) not in met:
                met.add(kind)
                for name, params in wrong_actions(seen):
                    twin = pickle.loads(pickle.dumps(game))
                    result = twin.act({"action": name, "params": params}).last_action_result
                    found.add(result.partition(" Allowed now")[0] if found else result)
            game.act({"action": "Continue"})
    return sorted(found)


def wrong_actions(seen):
    own, target = seen.squad[0].id, seen.market[0].player_id if seen.market else "P1"
    offer = seen.offers[0].offer_id if seen.offers else "O1"
    for ids in (["P1"], ["x"], [own, own], [player.id for player in seen.squad]):
        yield "SetLineup", {"player_ids": ids}
    yield "MatchTactics", {"formation": "3-5-2"}
    for one in (own, "P1"):
        yield "Substitute", {"player_out_id": one, "player_in_id": own}
        yield "ListPlayer", {"player_id": one}
        yield "AcceptOffer", {"player_id": one, "offer_id": offer}
    for player, fee in itertools.product((own, target), (-1, 0, 10**12)):
        yield "Scout", {"player_id": player}
        yield "MakeBid", {"player_id": player, "fee": fee}
        yield "CounterOffer", {"player_id": player, "offer_id": offer, "fee": fee}
    for player, years in itertools.product((own, seen.subject_id or own), (0, 2)):
        yield "RenewContract", {"player_id": player, "years": years}


def second_tries():
    env = ClubEnv(tier="coach", interface="text", world="compact")
    found = []
    for reply in GARBAGE:
        env.reset(seed=1)
        found.append([message["content"][-400:] for message in env.step(reply)[0][2:]])
    after = env.step("")[0][1]["content"]
    return [*found, next(line for line in after.splitlines() if line.startswith("Last action"))]


def model_prompts():
    """All that a model is sent, when it stumbles, keeps notes and overfills its notebook."""

    def script(request):
        count = len(provider.requests)
        notes = f"<notebook>{count} {'x' * 700 * (count % 4)}</notebook>" * (count % 3 == 0)
        return notes + (
            GARBAGE[count % len(GARBAGE)] if count % 7 in (2, 3, 5) else continues(request)
        )

    found = {}
    for scaffold, form in itertools.product(("stateless", "memory"), ("text", "json")):
        with FakeProvider(script) as provider, tempfile.TemporaryDirectory() as out:
            agent = {"model": "openai/fake", "api_base": provider.url, "scaffold": scaffold}
            runs = evaluate(tier="manager", observation=form, out=out, **agent, **WORLD)
            played = runs.decisions[["outcome", "seal", "notebook", "expected_score", "edge"]]
        found[f"{scaffold} {form}"] = {
            "messages": hashed(request["messages"] for request in provider.requests),
            "decisions": hashed(played.astype(object).where(played.notna(), None).values.tolist()),
        }
    return found


def mcp_results():
    async def visit():
        arguments = [*P2B[1:], "serve", "--tier", "coach", "--world", "compact"]
        server = StdioServerParameters(command=P2B[0], args=arguments, env=dict(os.environ))
        async with Client(stdio_client(server)) as client:
            listed = (await client.list_tools()).tools
            calls = [("briefing", {}), ("observe", {}), ("score", {}), ("cheat", {})]
            calls += [("act", {"action": reply}) for reply in GARBAGE]
            calls += [("act", {}), ("act", {"action": "Continue", "step": 99})]
            calls += [("act", {"action": {"action": "Continue"}})] * 33 + [("score", {})]
            results = [await client.call_tool(*call) for call in calls]
        return [[t.name, t.description, t.input_schema] for t in listed], results

    tools, results = asyncio.run(visit())
    texts = [(result.is_error, result.content[0].text) for result in results]
    return {"tools": tools, "results": hashed(texts), "score": texts[-1][1]}


def rewards():
    found = {}
    for reward, policy in zip(
        ("score", "expected") * 2, ("greedy", "expert", "random", "passive"), strict=True
    ):
        settings = {"control": "inmatch", "world": "compact", "replays": 4, "reward": reward}
        env = ClubEnv(interface="text", unreadable_penalty=0.25, **settings)
        env.reset(seed=2)
        steps = [
            env.step("?" if n % 9 in (2, 3, 6) else move(env.episode.observe()))[1:]
            for n in range(90)
        ]
        found[f"{reward} {policy}"] = [hashed(steps), env.finish(policy), env.episode.digest]
    return found


def agents():
    """Their fingerprints, and what a Python agent is told after an answer that is none."""
    with FakeProvider(continues) as provider, tempfile.TemporaryDirectory() as out:
        table = {"model": "openai/a", "params": {"temperature": 0.5, "max_tokens": 800}}
        runs = evaluate(
            policy=[
                *("random", "passive", "expert", "oracle"),
                functools.partial(Stubborn, every=4),
            ],
            models={"a": table},
            model="a",
            reasoning_effort="high",
            api_base=provider.url,
            **WORLD | {"tier": "coach", "out": out, "jobs": 1},
        )
        seals = runs.decisions.groupby("agent")["seal"].last()
    told = Stubborn(every=1).told
    return {label: [card.fingerprint, seals[label]] for label, card in runs.agents.items()} | {
        "told": sorted(told)
    }


def in_progress():
    """An episode at a stop in a match, and each kind of environment."""
    game = Episode(control="inmatch", world="compact")
    while game.observe().step < 43 or not game.observe().live_match:
        game.act(read_reply(move(game.observe())))
    tensors = ClubEnv(scenario="rebuild", actions="simple", world="compact")
    text = ClubEnv(scenario="rebuild", interface="text", world="compact")
    vector = gym.make_vec(
        "pitch2board/Manager-v0", 1, scenario="rebuild", world="compact", actions="simple"
    )
    for env, action in ((tensors, 17), (text, "Continue"), (vector, np.array([17]))):
        env.reset(seed=42)
        env.step(action)
    return game, tensors, text, vector


def played_on(things=None):
    game, tensors, text, vector = things or in_progress()
    shown = [render(game.observe(), "json")]
    while not game.done:
        shown.append(render(game.act(read_reply(move(game.observe()))), "json"))
    steps = [vector.step(np.array([21]))[4]["digest"][0] for _ in range(30)]
    return [
        hashed(shown),
        tensors.finish(),
        hashed(text.step("Continue")),
        text.finish(),
        steps[-1],
    ]


PINNED = (
    observations,
    refusals,
    second_tries,
    model_prompts,
    mcp_results,
    rewards,
    agents,
    played_on,
)

if __name__ == "__main__":
    PICKLES.write_bytes(lzma.compress(pickle.dumps(in_progress())))
    json.dump({part.__name__: part() for part in PINNED}, sys.stdout, indent=1)
