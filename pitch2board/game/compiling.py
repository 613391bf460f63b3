"""Compiling, ahead of time, the numba functions that each kind of work needs."""

from collections.abc import Iterable

from pitch2board.game.editions import CLASSIC, EDITIONS, Edition
from pitch2board.game.simulation import PLAYING
from pitch2board.sim.engine import days
from pitch2board.sim.jit.ahead import compile_ahead
from pitch2board.sim.scripts.expert import coach, squad_rating
from pitch2board.sim.scripts.greedy import greedy, plan_as_caretaker
from pitch2board.sim.scripts.oracle import forecast_score, foresee
from pitch2board.sim.seat import luck
from pitch2board.sim.tensors import batch

_SCORING = (*PLAYING, greedy)
_EXPERT = (coach, squad_rating)
_FUTURES = (forecast_score, plan_as_caretaker)
_POLICIES = {
    "expert": _EXPERT,
    "learner": _EXPERT,
    "reader": _EXPERT,
    "planner": _EXPERT,
    "oracle": (*_EXPERT, foresee),
}
EVERY_ENTRY = (
    *_SCORING,
    days.pass_day,
    days.start_unmanaged,
    *_POLICIES["oracle"],
    *dict.fromkeys(entry for edition in EDITIONS.values() for entry in edition.script_entries),
    *dict.fromkeys(entry for edition in EDITIONS.values() for entry in edition.scoring_entries),
    *_FUTURES,
    *(luck.match_worth, days.squad_values),
    *batch.ENTRIES,
)


def compile_for(
    policies: Iterable[str] = (), edition: Edition = CLASSIC, futures: bool = False
) -> None:
    """Compile the numba functions needed to play scored episodes with the built-in `policies`.

    With `futures`, also compile those for the rollouts that estimate what a decision gained.
    """
    kinds = (name.partition("-")[0] for name in policies)  # `planner-4` is a `planner`
    entries: list[object] = [entry for kind in kinds for entry in _POLICIES.get(kind, ())]
    if entries:
        entries += edition.script_entries
    entries += [*edition.scoring_entries, *(_FUTURES if futures else ())]
    compile_ahead(*dict.fromkeys([*_SCORING, *entries]))
