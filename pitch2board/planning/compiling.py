"""Compiling, ahead of time, the numba functions that each kind of work needs."""

from collections.abc import Iterable

from pitch2board.engine import spectator
from pitch2board.envs.core import batch
from pitch2board.game.core import luck
from pitch2board.game.core.fog_projection import reveal
from pitch2board.game.simulation import PLAYING
from pitch2board.jit.ahead import compile_ahead
from pitch2board.policies.core.beliefs import believe
from pitch2board.policies.core.caretaking import plan_as_caretaker
from pitch2board.policies.core.coaching import coach, squad_rating
from pitch2board.policies.core.forecast import forecast_score
from pitch2board.policies.core.foresight import foresee
from pitch2board.policies.core.greedy import greedy

_SCORING = (*PLAYING, greedy)
_EXPERT = (coach, squad_rating)
_FUTURES = (forecast_score, plan_as_caretaker)
_FOG = (believe, reveal)
_POLICIES = {
    "expert": _EXPERT,
    "learner": _EXPERT,
    "reader": _EXPERT,
    "oracle": (*_EXPERT, foresee),
}
EVERY_ENTRY = (
    *_SCORING,
    spectator.pass_day,
    spectator.start_unmanaged,
    *_POLICIES["oracle"],
    *_FOG,
    *_FUTURES,
    *(luck.match_worth, spectator.squad_values),
    *(batch.describe, batch.decode, batch.project_worlds, batch.step_worlds),
)


def compile_for(policies: Iterable[str] = (), fog: bool = False, futures: bool = False) -> None:
    """Compile the numba functions needed to play scored episodes with the built-in `policies`.

    `fog` adds what those policies need in that edition, and `futures` what valuing decisions needs.
    """
    scripts = [entry for name in policies for entry in _POLICIES.get(name, ())]
    entries: list[object] = [*_SCORING, *scripts]
    if fog and scripts:
        entries += _FOG
    if futures:
        entries += _FUTURES
    compile_ahead(*dict.fromkeys(entries))
