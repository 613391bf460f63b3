"""What version 2 stored and rewarded. `v2.json` holds it.

`python -m tests.frozen.release_2` printed that file, and wrote `run-v2` and `v2.pickle.xz`, with
version 2.
"""

import copy
import itertools
import json
import lzma
import pickle
import re
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import gymnasium as gym
import httpx
import numpy as np

from pitch2board import Episode, analysis, estimate, evaluate, explain, render, training, verify
from pitch2board.envs import ClubEnv
from pitch2board.policies.builtin import Expert, Random
from pitch2board.reports import report
from tests.fake_provider import FakeProvider, plays, stumbles
from tests.frozen.wording import hashed, move
from tests.helpers import p2b, play, started

RUN = Path(__file__).with_name("run-v2")
PICKLES = Path(__file__).with_name("v2.pickle.xz")
FOG = {"edition": "fog", "world": "compact", "scenario": "rebuild"}
STUDY = ["model", "--web", "--no-open", "--tier", "coach", "--seed", "1"]
STUDY += [part for name, value in FOG.items() for part in (f"--{name}", value)]
MODEL = "memory:openai/fake"
ASKED_STEPS = (0, 20)


def addresses(run):
    decisions = analysis.load(run).decisions.query(f"agent == '{MODEL}' and tier == 'manager'")
    return [decisions["address"].iloc[step] for step in ASKED_STEPS]


def asked(run, url):
    model = ("--model", "openai/other", "--api-base", url, "--price", "1,2", "--max-cost", "5")
    done = p2b("ask", run, *addresses(run), *model, "--policy", "expert", "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def hidden(page, name):
    return re.search(rf'name="{name}" value="([^"]*)"', page)[1]


def take_part(address, name, matches):
    """Join a study and play. Returns the participant's private key."""
    client = httpx.Client(base_url=address, follow_redirects=True, timeout=240)
    key = hidden(client.get("/").text, "key")
    page = client.post("/join", data={"key": key, "name": name}).text
    for _ in range(matches):
        page = client.post("/", data={"turn": hidden(page, "turn"), "action": "Continue"}).text
    return key


def write_run():
    """A fog run with values, asks, one participant who has finished and one who has not."""
    grid = FOG | {"seeds": 1, "out": RUN, "quiet": True}
    with FakeProvider(stumbles) as provider:
        model = {"model": "openai/fake", "api_base": provider.url, "price": "1,2"}
        evaluate(scaffold="memory", tier="coach,manager", **model, **grid)
        evaluate(policy="learner", tier="coach", knowledge="kept,once", **grid)
        evaluate(policy="expert", tier="manager", seasons=2, **grid)
        explain(RUN, futures=2, quiet=True)
        provider.script = plays
        asked(RUN, provider.url)
    with started("play", *STUDY, "--out", RUN) as study:
        address = study.stdout.readline().strip()
        keys = {name: take_part(address, name, n) for name, n in (("first", 38), ("second", 5))}
        study.kill()
    explain(RUN, quiet=True)
    shutil.rmtree(RUN / "locks", ignore_errors=True)
    return keys


def without_first_try(example):
    """Version 2 wrongly left an unreadable first try, and our answer to it, out of an example."""
    return example | {"messages": example["messages"][:2] + example["messages"][-1:]}


def figures(run):
    """Each report of the stored run that a program can read, and the names of its tables."""
    runs = analysis.load(run)
    with warnings.catch_warnings(action="ignore"):
        examples = list(training.export(run, MODEL, quiet=True))
    shown = json.loads(p2b("show", run, addresses(run)[1], "--format", "json").stdout)
    return {
        "csv": report(runs, "csv").splitlines(),
        "participants": report(analysis.load(run, participants=True), "csv").splitlines(),
        "accounts": json.loads(report(runs, "json"))["accounts"],
        "values": hashed(runs.decisions[["address", "value"]].dropna().values.tolist()),
        "tables": re.findall(r"\\label\{tab:p2b-(.*)\}", report(runs, "latex")),
        "export": hashed([without_first_try(example) for example in examples]),
        "show": {key: hashed([value]) for key, value in shown.items()},
    }


def replies_to(seen):
    """Good, bad, rejected and unreadable ones, with a deal where one can be made."""
    target = seen.market[0].player_id if seen.market else "P1"
    actions = [
        {"action": "SetTactics", "params": {"play_style": "Counter", "formation": "3-5-2"}},
        {"action": "MatchTactics", "params": {"play_style": "Attacking"}},
        {"action": "SetLineup", "params": {"player_ids": ["P1"]}},
        {"action": "MakeBid", "params": {"player_id": target, "fee": seen.budget}},
        {"action": "RenewContract", "params": {"player_id": seen.subject_id or "P1", "years": 3}},
        {"action": "Invest", "params": {"facility": "training"}},
    ]
    return ["Continue", "No idea.", move(seen), *map(json.dumps, actions)]


def training_rewards():
    """The unpriced `Advantage` and `env.advantage`, at the first decision of each kind."""
    found = {}
    for edition in ("classic", "fog"):
        grid = FOG | {"edition": edition, "control": "inmatch", "seasons": 2}
        kinds = ["market", "offer", "matchday", "in_match", "contract"]
        drawn = training.practice_decisions("passive", kinds=kinds, seeds=1, **grid)
        env = ClubEnv(interface="text", salt="practice", replays=4, **grid)
        env.reset(seed=1)
        for row in itertools.takewhile(lambda _: kinds, drawn):  # noqa: B023
            if row["kind"] in kinds:
                kinds.remove(row["kind"])
                replies = replies_to(env.episode.observe())
                found[f"{edition} {row['kind']}"] = {
                    "prompt": hashed(row["prompt"]),
                    "situation": hashed([row["situation"]]),
                    "rewards": training.Advantage(futures=2, priced=False).of(
                        row["situation"], replies
                    ),
                    "in the environment": [
                        env.advantage(r, futures=2, guarded=False, priced=False)
                        for r in replies[2:5]
                    ],
                }
            env.step("Continue")
    return found


def in_progress():
    """Games of fog with all their second season to come, and what else a program may have kept."""
    game = Episode(seasons=2, control="inmatch", knowledge="kept", **FOG)
    expert = Expert()
    seen = play(game, expert, lambda seen: seen.step > 40 and seen.live_match)
    tensors = ClubEnv(seasons=2, actions="simple", **FOG)
    text = ClubEnv(interface="text", scaffold="memory", **FOG)
    vector = gym.make_vec("pitch2board/Manager-v0", 1, actions="simple", **FOG)
    for env, action in ((tensors, 17), (text, "Continue"), (vector, np.array([17]))):
        env.reset(seed=42)
        env.step(action)
    with tempfile.TemporaryDirectory() as out:
        forecasts = estimate(policy="passive", seeds=1, out=out, **FOG)
    records = forecasts, verify(RUN), training.Advantage(futures=2), game.rules, game.results
    return game, expert, seen, tensors, text, vector, records


def played_on(things):
    game, expert, seen, tensors, text, vector, records = things
    shown, digests = [render(seen), expert.act(seen).as_dict()], []
    for twin, agent in ((copy.deepcopy(game), expert), (game, Random())):
        play(twin, agent, lambda seen: seen.step % 4 == 0 and shown.append(render(seen)))
        digests.append(twin.digest)
    steps = [vector.step(np.array([21])) for _ in range(30)]
    forecasts, verification, advantage, rules, _ = records
    situation = next(training.practice_decisions("passive", seeds=1, seasons=1, **FOG))["situation"]
    return [
        *(hashed(shown), *digests, tensors.finish("random"), tensors.episode.digest),
        *(hashed(text.step("Continue")), text.finish(), steps[-1][4]["digest"][0]),
        hashed(array.tolist() for array in steps[-1][0].values()),
        [[row.agent, row.episodes] for row in forecasts],
        [verification.episodes, verification.unfinished, rules.fingerprint],
        advantage.of(situation, ["Continue", "No idea."]),
    ]


if __name__ == "__main__":
    pinned = {
        "keys": write_run(),
        "figures": figures(RUN),
        "answers": asked(RUN, "http://127.0.0.1:1"),
    }
    PICKLES.write_bytes(lzma.compress(pickle.dumps(things := in_progress())))
    pinned |= {"played_on": played_on(things), "training_rewards": training_rewards()}
    shutil.rmtree(RUN / "locks", ignore_errors=True)
    json.dump(pinned, sys.stdout, indent=1)
