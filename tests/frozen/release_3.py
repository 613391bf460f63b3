"""What version 3 played and stored. `v3.json` and `v3-names.json` hold it.

`python -m tests.frozen.release_3` wrote those files, `run-v3`, `arena-v3`, `board-v3` and
`v3.pickle.xz`, with version 3.
"""

import datetime
import itertools
import json
import lzma
import os
import pickle
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from pitch2board import UnfinishedError, analysis, arena, evaluate, explain, render, training
from pitch2board.agents.classes.context import ScaffoldContext
from pitch2board.apps.board import mcp_tools, reported, site, wire
from pitch2board.apps.board.folder import Board, Invitation, Settings, invite, write_record
from pitch2board.apps.board.standings import baselines_of
from pitch2board.envs import arena_env
from pitch2board.game.editions import edition_of
from pitch2board.game.text.prompts import briefing
from pitch2board.game.translation import to_observation
from pitch2board.journal import lines, manifest, values
from pitch2board.reports import report
from tests.apps.board.hosting import ByHand, new_board, served
from tests.arena.leagues import league_of, turn
from tests.fake_provider import FakeProvider, plays
from tests.frozen import facts
from tests.frozen.own_scaffold import Relay
from tests.frozen.wording import hashed
from tests.helpers import ONE_WORLD

HERE = Path(__file__).parent
RUN, ARENA, BOARD = (HERE / f"{name}-v3" for name in ("run", "arena", "board"))
PICKLES = HERE / "v3.pickle.xz"
MANAGER = ONE_WORLD | {"tier": "manager", "scenario": "rebuild"}
MOVES_MADE = 5  # in the board's attempt that is still in play


def leagues():
    """`random` and `reader` in four seats, with what the last seat was shown."""
    found = {}
    for edition, tier, control in itertools.product(
        ("classic", "fog"), ("coach", "recruiter", "manager"), ("prematch", "inmatch")
    ):
        own = found[f"{edition} {tier} {control}"] = {}
        seasons = 2 if (tier, control) == ("manager", "prematch") else 1
        for script in ("random", "reader"):
            league = league_of(4, edition=edition, tier=tier, control=control, seasons=seasons)
            shown, seat = [], league.simulation(3)
            while league.due:
                if 3 in league.due and seat.steps % 10 == 0:
                    game = edition_of(league.rules)
                    seen = to_observation(seat.view(), "", game, agent_clubs=seat.agent_clubs)
                    shown.append(render(seen))
                turn(league, script)
            own[script] = [league.digest, hashed(shown)]
        own["briefing"] = hashed([briefing(league.spec.at_seat(3), league.rules)])
    return found


def stepped(env, steps):
    parts = []
    for step in range(steps):
        actions = {}
        for seat, agent in enumerate(env.agents):
            space, number = env.action_space(agent), step * 7 + seat
            sizes = getattr(space, "nvec", None)
            actions[agent] = (
                number % space.n if sizes is None else number * (sizes + 6) // 5 % sizes
            )
        observations, rewards, *_, infos = env.step(actions)
        parts += [array.tobytes() for own in observations.values() for array in own.values()]
        parts.append(f"{rewards} {[info['digest'] for info in infos.values()]}".encode())
    return facts.short_hash(parts)


def begun(**keywords):
    env = arena_env(seats=3, control="inmatch", world="compact", **keywords)
    env.reset(seed=42)
    return env


def arena_environments():
    return {
        f"{edition} {actions}": stepped(
            begun(edition=edition, actions=actions, reward="expected", replays=4), 120
        )
        for edition, actions in itertools.product(("classic", "fog"), ("full", "simple"))
    }


def priced_rewards():
    """A bid's and a sale's reward, in each edition."""
    found = {}
    for edition in ("classic", "fog"):
        grid = {"edition": edition, "world": "compact", "scenario": "rebuild", "seeds": 1}
        rows = list(training.practice_decisions("expert", kinds="market,offer", **grid))
        actions = json.loads(rows[-1]["situation"])["actions"]
        for verb in ("MakeBid", "AcceptOffer"):
            row, action = next(
                (row, action)
                for row in rows[:-1]
                if (action := actions[len(json.loads(row["situation"])["actions"])])["action"]
                == verb
            )
            advantage = training.Advantage(futures=2, priced=True)
            found[f"{edition} {verb}"] = advantage.of(row["situation"], [json.dumps(action)])
    return found


def tools_scaffold():
    """The fingerprint of the scaffold `tools`, and the requests that it sends."""
    with FakeProvider() as provider, tempfile.TemporaryDirectory() as out:
        own = {"model": "openai/fake", "api_base": provider.url, "scaffold": "tools"}
        runs = evaluate(out=out, **own, **MANAGER)
    sent = ([request["messages"], request["tools"]] for request in provider.requests)
    return [runs.agents["tools:openai/fake"].fingerprint, hashed(sent)]


PINNED = (leagues, priced_rewards, tools_scaffold)


def names():
    """The public names and flags, and the keys of the files and messages that version 3 added."""
    records = [Settings, Invitation, manifest.Manifest, manifest.Arena, lines.Exchange]
    records += [lines.Turn, lines.Meeting, lines.Contest, lines.Place, values.Values, values.Value]
    records += [wire.Terms, wire.Application, wire.Status, wire.Position, wire.Move]
    context = {*ScaffoldContext.__dataclass_fields__, *vars(ScaffoldContext)}
    return facts.public_names() | {
        **{f"keys of {each.__name__}": list(each.model_fields) for each in records},
        "a scaffold's context": sorted(name for name in context if name[0] != "_"),
        "a board's MCP tools": list(mcp_tools.TOOLS),
    }


def play_run(out, url, **more):
    model = {"model": "openai/fake", "api_base": url, "price": "1,2", "scaffold": Relay}
    return evaluate(out=out, compare="Relay,expert", policy="expert", **model, **MANAGER | more)


def play_arena(out, url, **more):
    model = {"model": "openai/fake", "api_base": url, "price": "1,2", "scaffold": "memory"}
    return arena(out=out, policy="expert", seats=2, **model, **MANAGER | more)


def figures(run):
    runs = analysis.load(run)
    data = json.loads(report(runs, "json"))
    return {
        "csv": report(runs, "csv").splitlines(),
        "values": hashed(runs.decisions[["address", "value"]].dropna().values.tolist()),
        **{key: data[key] for key in ("summary", "accounts", "head_to_head", "contests")},
    }


def digests(runs):
    return sorted(runs.seasons["digest"])


def write_runs():
    """Write a run and an arena, each with a second seed that a cap has stopped."""
    found = {}
    with FakeProvider(plays) as provider, tempfile.TemporaryDirectory() as spare:
        for out, play, extra in ((RUN, play_run, 0.005), (ARENA, play_arena, 0.05)):
            runs = play(out, provider.url)
            if out == RUN:
                explain(out, futures=2, quiet=True)
            with suppress(UnfinishedError):
                cap = runs.seasons["cost_usd"].sum() + extra
                play(out, provider.url, seeds="1-2", max_cost=cap, jobs=1)
            copy, paid = shutil.copytree(out, Path(spare, out.name)), len(provider.requests)
            resumed = digests(play(copy, provider.url, seeds="1-2", max_cost=100))
            found[out.name] = {
                "figures": figures(out),
                "resumed": [resumed, len(provider.requests) - paid],
            }
    return found


def site_data(folder):
    """Build a copy of the board, and return its `board.json` less what a new version changes."""
    with tempfile.TemporaryDirectory() as spare:
        site.build(Board.open(shutil.copytree(folder, Path(spare, "a"))), Path(spare, "b"), 1, True)
        data = json.loads(Path(spare, "b/board.json").read_text())
    return data | {"version": None}


def write_board():
    """Write a board with an ended attempt, one that stays in play, and a self-reported run."""
    board = new_board(BOARD)
    with served(board) as url, tempfile.TemporaryDirectory() as spare:
        os.environ["P2B_TOKEN"] = invite(board, "First lab", 1)
        evaluate(policy="expert", board=url, out=Path(spare, "a"), quiet=True)
        (playing := ByHand(board, url, "Second lab")).apply()
        for step in range(MOVES_MADE):
            playing.move(step).raise_for_status()
        evaluate(policy="passive", out=Path(spare, "b"), **ONE_WORLD | {"seeds": "1-2"})
        reported.add(board, Path(spare, "b"), "Third lab")
    never = {"deadline": datetime.datetime(9000, 1, 1, tzinfo=datetime.UTC)}
    write_record(
        playing.attempt.record.model_copy(update=never), playing.attempt.path / "attempt.json"
    )
    baselines_of(board)
    shutil.rmtree(BOARD / "site")
    return {"token": playing.token, "attempt": playing.attempt.id, "site": site_data(BOARD)}


if __name__ == "__main__":
    pinned = {part.__name__: part() for part in (*PINNED, arena_environments)}
    pinned |= write_runs() | {"board": write_board()}
    stepped(env := begun(edition="fog", actions="simple", seasons=2), 60)
    PICKLES.write_bytes(lzma.compress(pickle.dumps(env)))
    pinned["played_on"] = stepped(env, 120)
    for folder in (RUN, ARENA, BOARD):
        for locks in list(folder.rglob("locks")):
            shutil.rmtree(locks)
        for lock in folder.rglob("*.lock"):
            lock.unlink()
    (HERE / "v3.json").write_text(json.dumps(pinned, indent=1) + "\n")
    (HERE / "v3-names.json").write_text(json.dumps(names(), indent=1) + "\n")
