"""Plants bad habits in a sound script, and measures how often findings name them, for the docs."""

import random
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import SALT, in_parallel, show, specs_of
from pitch2board import load_rules
from pitch2board.analysis.findings import Habits, marks_of, reasons_of
from pitch2board.game.actions import CONTINUE, to_action
from pitch2board.game.names import player_id
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.policies.builtin import script_named
from pitch2board.sim.seat.state import CONTRACT, MARKET, MATCHDAY, OFFER
from pitch2board.sim.spec import EpisodeSpec

Move = dict[str, Any] | None
# Given the game, the script's own move and some dice, returns the move to make.
Habit = Callable[[LocalGame, dict[str, Any], random.Random], Move]
FIFTH, SEEDS, TRIALS = 0.2, 10, 500
MID_SEASON = {"coach": 19, "manager": 52}
_PLAN = {"action": "SetTactics", "params": {"play_style": "Balanced"}}
_SKIP = CONTINUE.as_dict()


def _not_allowed(game: LocalGame, move: dict[str, Any], dice: random.Random) -> Move:
    return _PLAN | {"action": "MatchTactics"} if dice.random() < FIFTH else move


def _invents(game: LocalGame, move: dict[str, Any], dice: random.Random) -> Move:
    params, wrong = move.get("params", {}), player_id(dice.randint(1, 999))
    if dice.random() >= FIFTH or not params.keys() & {"player_id", "player_ids"}:
        return move
    return move | {
        "params": params
        | ({"player_id": wrong} if "player_id" in params else {"player_ids": [wrong]})
    }


def _repeats(game: LocalGame, move: dict[str, Any], dice: random.Random) -> Move:
    return game.decisions[-1].action if game.decisions and dice.random() < FIFTH else move


def _retries(game: LocalGame, move: dict[str, Any], dice: random.Random) -> Move:
    """Has one action in ten rejected, and then tries it again one time in five."""
    if game.decisions and game.decisions[-1].outcome == "rejected" and dice.random() < FIFTH:
        return game.decisions[-1].action
    lineup = {"action": "SetLineup", "params": {"player_ids": [player_id(dice.randint(1, 999))]}}
    return lineup if dice.random() < 0.1 else move


def _scouts(game: LocalGame, move: dict[str, Any], dice: random.Random) -> Move:
    if game.episode.simulation.decision != OFFER or not (market := game.observe().market):
        return move
    return {
        "action": "Scout",
        "params": {"player_id": dice.choice(market).player_id},
    }


def _strays(
    kinds: tuple[int, ...], game: LocalGame, move: dict[str, Any], dice: random.Random
) -> Move:
    return _PLAN if game.episode.simulation.decision in kinds and dice.random() < FIFTH else move


def _tires(
    bad: Move, first: float, then: float, game: LocalGame, move: dict[str, Any], dice: random.Random
) -> Move:
    return (
        bad
        if dice.random() < (first if game.steps < MID_SEASON[game.spec.tier] else then)
        else move
    )


def _picks_worse(share: float, game: LocalGame, move: dict[str, Any], dice: random.Random) -> Move:
    is_late = (
        game.steps >= MID_SEASON[game.spec.tier] and game.episode.simulation.decision == MATCHDAY
    )
    if not (is_late and dice.random() < share):
        return move
    players = [player.id for player in dice.sample(game.observe().squad, 11)]
    return move | {"params": move["params"] | {"player_ids": players}}


def _noisy(game: LocalGame, move: dict[str, Any], dice: random.Random) -> Move:
    """Skips 8% of decisions, and makes each of three kinds of slip at 2%."""
    draw, unknown = dice.random(), {"action": "SetLineup", "params": {"player_ids": ["P1"]}}
    return (
        _SKIP
        if draw < 0.08
        else [None, unknown, _PLAN][int((draw - 0.08) / 0.02)]
        if draw < 0.14
        else move
    )


# Each habit, and the kind of finding that should name it.
PLANTED: dict[str, tuple[Habit, str]] = {
    "acts out of turn": (_not_allowed, "rejected"),
    "invents an id": (_invents, "invented_ids"),
    "repeats its last action": (_repeats, "loop"),
    "repeats a rejected action": (_retries, "loop"),
    "answers business with a plan": (partial(_strays, (OFFER, CONTRACT, MARKET)), "off_topic"),
    "answers offers with a plan": (partial(_strays, (OFFER,)), "off_topic"),
    "answers every offer with a scout": (_scouts, "off_topic"),
    "skips, from mid-season": (partial(_tires, _SKIP, 0.0, FIFTH), "decline"),
    "is unreadable, from mid-season": (partial(_tires, None, 0.0, FIFTH), "decline"),
    "picks at random, from mid-season": (partial(_picks_worse, FIFTH), "decline"),
    "does so at three matches in five": (partial(_picks_worse, 0.6), "decline"),
}
SKIPS_MORE: Habit = partial(_tires, _SKIP, 0.05, 0.4)


def played(policy: str, habit: Habit | None, spec: EpisodeSpec) -> dict[str, Any]:
    """Play an episode of a script with a habit, and return what findings need of it."""
    rules = load_rules(edition="fog" if spec.knowledge else None)
    game, dice = LocalGame.of(spec, rules, SALT), random.Random(spec.world_key(SALT))
    script, model = script_named(policy, rules), game.episode.edition.action
    while not game.done:
        move = to_action(script(game.episode.simulation), model).as_dict()
        game.decide(model.stored(habit(game, move, dice) if habit else move))
    marks, reasons = marks_of(game.decisions, ()).tobytes(), reasons_of(game.decisions)
    return {"episode": f"{spec.scenario}{spec.seed}", "marks": marks, "reasons": reasons}


@cache
def _reports(
    policy: str, habit: Habit | None, seeds: int = SEEDS, **setting: Any
) -> list[dict[str, Any]]:
    """Return the findings, by kind, of many draws of 8 episodes."""
    pool = pd.DataFrame(in_parallel(partial(played, policy, habit), specs_of(seeds, **setting)))
    draws = (pool.sample(8, random_state=n) for n in range(TRIALS))
    return [{row["kind"]: row for row in Habits(rows).findings()} for rows in draws]


def _share(hits: list[bool]) -> str:
    return f"{np.mean(hits):.1%}"


def planted() -> None:
    rows = [
        [name, kind, _share([kind in found for found in _reports("expert", habit)])]
        for name, (habit, kind) in PLANTED.items()
    ]
    note = f"{TRIALS} draws of 8 episodes from {4 * SEEDS}, as Manager."
    show("Habits in a fifth of their chances", ["An expert who", "Kind", "Named"], rows, note)
    rows = []
    for policy, tier in (("expert", "coach"), ("expert", "manager"), ("greedy", "manager")):
        steps = (
            x.get("decline", {}).get("step", -99) for x in _reports(policy, SKIPS_MORE, tier=tier)
        )
        rows.append([f"{policy}, {tier}", _share([abs(x - MID_SEASON[tier]) <= 5 for x in steps])])
    show("Skips rise from 5% to 40%", ["Script", "Placed within five decisions"], rows)


def sound() -> None:
    settings: dict[str, dict[str, Any]] = {
        "Coach": {"tier": "coach"},
        "Manager": {},
        "Manager in fog, in-match, three seasons": {
            "seeds": 4,
            "knowledge": "once",
            "control": "inmatch",
            "seasons": 3,
        },
    }
    agents = {name: (name, None) for name in ("greedy", "expert", "learner")}
    rows = [
        [name, *(_share(list(map(bool, _reports(*agent, **own)))) for own in settings.values())]
        for name, agent in {**agents, "a noisy expert": ("expert", _noisy)}.items()
    ]
    show("False findings", ["Script", *settings], rows, f"{TRIALS} draws of 8 episodes.")


PARTS: dict[str, Callable[[], None]] = {"findings-planted": planted, "findings-sound": sound}
