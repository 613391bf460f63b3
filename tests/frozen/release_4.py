"""What version 4 played and stored. `v4.json` and `v4-names.json` hold it.

`python -m tests.frozen.release_4` wrote those files, `run-v4` and `v4.pickle.xz`, with version 4.
"""

import json
import lzma
import pickle
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from pitch2board import UnfinishedError, analysis, envs, evaluate, explain
from pitch2board.journal import lines, manifest
from pitch2board.reports import report
from tests.fake_provider import FakeProvider, plays
from tests.frozen import facts, release_3
from tests.frozen.own_learner import Diarist
from tests.frozen.wording import hashed
from tests.helpers import ONE_WORLD
from tests.runs.learners import pupil

HERE = Path(__file__).parent
RUN, PICKLES = HERE / "run-v4", HERE / "v4.pickle.xz"
CAMPAIGN = ONE_WORLD | {"edition": "campaign"}


def names():
    """The names of version 3, which have grown, and the keys of the lines that version 4 added."""
    records = [manifest.PlannedEpisode, manifest.AgentCard, lines.Header, lines.Call]
    records += [lines.DrillVerdict, lines.Decision, lines.End]
    own = {f"keys of {each.__name__}": list(each.model_fields) for each in records}
    return release_3.names() | own


def new_scaffolds():
    """The fingerprints of `history` and `lessons`, and the requests that they send."""
    found = {}
    for scaffold, practice in (("history", 0), ("lessons", 1)):
        with FakeProvider(pupil) as provider, tempfile.TemporaryDirectory() as out:
            own = {"model": "openai/fake", "api_base": provider.url, "scaffold": scaffold}
            runs = evaluate(out=out, practice=practice, **own, **CAMPAIGN)
        sent = hashed(request["messages"] for request in provider.requests)
        found[scaffold] = [runs.agents[f"{scaffold}:openai/fake"].fingerprint, sent]
    return found


def play_run(out, url, **more):
    model = {"model": "openai/fake", "api_base": url, "price": "1,2", "scaffold": Diarist}
    return evaluate(out=out, **model, **CAMPAIGN | more)


def figures(run):
    data = json.loads(report(analysis.load(run), "json"))
    new = ("foresight", "learning_curves", "practice_episodes", "practice_usage")
    return release_3.figures(run) | {key: data[key] for key in new}


def write_run():
    """Write a run with one episode of practice, and a second that a cap has stopped."""
    with FakeProvider(plays) as provider, tempfile.TemporaryDirectory() as spare:
        runs = play_run(RUN, provider.url, practice="0,1")
        explain(RUN, futures=2, quiet=True)
        with suppress(UnfinishedError):
            cap = runs.seasons["cost_usd"].sum() + runs.practice["cost_usd"].sum() + 0.004
            play_run(RUN, provider.url, practice=2, max_cost=cap, jobs=1)
        copy, paid = shutil.copytree(RUN, Path(spare, "run")), len(provider.requests)
        resumed = release_3.digests(play_run(copy, provider.url, practice=2, max_cost=100))
    shutil.rmtree(RUN / "locks")
    return {"figures": figures(RUN), "resumed": [resumed, len(provider.requests) - paid]}


def stepped(env, steps):
    parts = []
    for _ in range(steps):
        observation, reward, *_, info = env.step(env.policy_action("planner"))
        parts += [array.tobytes() for array in observation.values()]
        parts.append(f"{reward} {info['digest']}".encode())
    return facts.short_hash(parts)


if __name__ == "__main__":
    env = envs.ClubEnv(tier="manager", edition="campaign", world="compact", seasons=2)
    env.reset(seed=42)
    stepped(env, 40)
    PICKLES.write_bytes(lzma.compress(pickle.dumps(env)))
    pinned = {"played_on": stepped(env, 80), "new_scaffolds": new_scaffolds(), "run": write_run()}
    (HERE / "v4.json").write_text(json.dumps(pinned, indent=1) + "\n")
    (HERE / "v4-names.json").write_text(json.dumps(names(), indent=1) + "\n")
