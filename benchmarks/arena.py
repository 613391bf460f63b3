"""The arena's figures: the ladder, the noise, the worth of reading habits, and speed."""

import statistics
import tempfile
import time
from collections.abc import Sequence
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.harness import SALT, in_parallel, mean, show, specs_of
from pitch2board import arena, load_rules
from pitch2board.analysis.statistics import ALPHA, p_value, within_sd
from pitch2board.analysis.wording import interval
from pitch2board.game.agent import Script, reference
from pitch2board.game.league import League
from pitch2board.game.simulation import REPLAYS, Simulation, season_results
from pitch2board.sim.jit.records import Table, allocate, as_bytes
from pitch2board.sim.seat.luck import EVERY_SEAT
from pitch2board.sim.seat.state import MATCHDAY, Command
from pitch2board.sim.spec import EpisodeSpec, key_of
from tests.fake_provider import FakeProvider, plays

LADDER = ("random", "passive", "greedy", "expert")
SEEDS, TRIALS, TRIAL_SEEDS, CALL_SECONDS = 16, 200, 3, 0.5


def _cycling(simulation: Simulation) -> Table[Command]:
    """Play as `greedy` does, but in three styles by turns."""
    commands = reference(simulation)
    if simulation.decision == MATCHDAY:
        commands[0].style = (0, 3, 4)[simulation.steps % 3]
    return commands


def play_league(
    spec: EpisodeSpec, names: Sequence[str], replays: int, scored: int = EVERY_SEAT
) -> list[dict[str, Any]]:
    """Play a season with a script in each seat. Return each seat's score and luck-free score."""
    edition = "fog" if spec.knowledge else None
    league = League(
        spec.model_copy(update={"seats": len(names)}), load_rules(edition=edition), SALT
    )
    scripts: list[Script] = [
        _cycling
        if name == "cycling"
        else harness.script_for(name, key_of(spec.world_key(SALT), n), edition)
        for n, name in enumerate(names)
    ]
    seats, expected = list(map(league.simulation, range(len(names)))), np.zeros(len(names))
    while due := league.due:
        commands = allocate(Command, len(names))
        for seat in due:
            as_bytes(commands[seat : seat + 1])[:] = as_bytes(scripts[seat](seats[seat]))
        expected += league.gains_from(commands, replays, wanted=scored if replays else 0)
        league.advance()
    return [
        {"scenario": spec.scenario.value, "seed": spec.seed, "agent": name, "expected": points}
        | {"score": season_results(seat.seats)[0].score}
        for name, seat, points in zip(names, seats, expected, strict=True)
    ]


@cache
def _rotated(
    field: tuple[str, ...], seats: int, specs: tuple[EpisodeSpec, ...], replays: int = REPLAYS
) -> pd.DataFrame:
    """Play each world once for each agent, and return a row for each seat of each league."""

    def play(case: tuple[EpisodeSpec, int]) -> list[dict[str, Any]]:
        names = [field[(seat + case[1]) % len(field)] for seat in range(seats)]
        return play_league(case[0], names, replays)

    leagues = in_parallel(play, product(specs, range(len(field))))
    return pd.DataFrame([row for league in leagues for row in league])


def _by_world(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.pivot_table("expected", ["scenario", "seed"], "agent")


def _sd(values: "pd.Series[Any]") -> str:
    return f"{within_sd(values, values.index.get_level_values('scenario')):.2f}"


def ladder() -> None:
    rows, noise = [], []
    for tier, knowledge in product(("coach", "manager"), (None, "once")):
        specs = specs_of(SEEDS, tier=tier, knowledge=knowledge)
        scores = _by_world(_rotated(LADDER, len(LADDER), specs))
        gaps = scores.sub(_by_world(_rotated(("greedy",), len(LADDER), specs))["greedy"], axis=0)
        sure = all((mean(scores[b] - scores[a]).low or 0) > 0 for a, b in pairwise(LADDER))
        name = f"{tier}, {'fog' if knowledge else 'classic'}"
        rows.append(
            [name, *(interval(mean(gaps[x]), "+z.1f") for x in LADDER), "yes" if sure else "no"]
        )
        solo = [
            harness.play(x, SEEDS, tier, world="compact", knowledge=knowledge)["expected_score"]
            for x in ("expert", "greedy")
        ]
        noise.append([name, _sd(scores["expert"] - scores["greedy"]), _sd(solo[0] - solo[1])])
    note = f"Four seats, {4 * SEEDS} compact worlds. Luck-free points over all-greedy."
    show("The ladder in one league", ["Setting", *LADDER, "Each step sure"], rows, note)
    show("SD of expert less greedy, for a world", ["Setting", "Arena", "Solo"], noise)


def habits() -> None:
    rows = []
    for others in ("greedy", "cycling", "learner", "random"):
        cells = []
        for knowledge in (None, "told"):
            specs = specs_of(SEEDS, tier="coach", knowledge=knowledge)

            def gain(spec: EpisodeSpec, others: str = others) -> dict[str, Any]:
                first, second = (
                    play_league(spec, [x, *[others] * 19], REPLAYS, scored=1)[0]
                    for x in ("learner", "reader")
                )
                return second | {"expected": second["expected"] - first["expected"]}

            gains = _by_world(pd.DataFrame(in_parallel(gain, specs)))["reader"]
            cells.append(interval(mean(gains), "+z.1f"))
        rows.append([others, *cells])
    note = f"Luck-free points as Coach in the first of 20 seats, on {4 * SEEDS} compact worlds."
    show("reader less learner", ["The other 19 seats", "classic", "fog, told"], rows, note)


def fairness() -> None:
    rows = []
    for field in (("expert", "random"), ("expert", "greedy")):
        seats = _rotated(field, 20, specs_of(25, tier="coach", control="inmatch"), 16)
        for name, own in seats.groupby("agent"):
            luck = own.assign(luck=own["score"] - own["expected"]).set_index(["scenario", "seed"])
            rows.append(
                [
                    f"{name}, among {' and '.join(field)}",
                    f"{len(own):,}",
                    interval(mean(luck["luck"]), "+z.2f"),
                ]
            )
    show(
        "Unbiased",
        ["Seats", "Seasons", "Score less luck-free score"],
        rows,
        "Twenty seats, with in-match control.",
    )
    scores = _by_world(
        _rotated(("random-a", "random-b"), 2, specs_of(TRIALS * TRIAL_SEEDS, tier="coach"), 16)
    )
    gaps = scores["random-a"] - scores["random-b"]
    trials = gaps.groupby(gaps.index.get_level_values("seed") // TRIAL_SEEDS)
    ps = [p_value(own, own.index.get_level_values("scenario")) or 1 for _, own in trials]
    print(f"Copies of random were called different in {sum(p < ALPHA for p in ps)} of {TRIALS}.\n")


def speed() -> None:
    rows = []
    for tier in ("coach", "manager"):
        cells = []
        for replays in (0, REPLAYS):
            times = []
            for spec in specs_of(2, tier=tier, world="medium"):
                started = time.perf_counter()
                play_league(spec, ["greedy"] * 20, replays)
                times.append(time.perf_counter() - started)
            cells.append(f"{statistics.median(times):.2f}")
        rows.append([tier, *cells])
    show("Seconds for a 120-club season of 20 greedy seats", ["Tier", "Played", "And scored"], rows)

    def slowly(request: dict[str, Any]) -> Any:
        time.sleep(CALL_SECONDS)
        return plays(request)

    with tempfile.TemporaryDirectory() as folder, FakeProvider(slowly) as provider:
        own: dict[str, Any] = {
            "model": "openai/fake",
            "api_base": provider.url,
            "seats": 6,
            "quiet": True,
        }
        own |= {"scenario": "rebuild", "seeds": 1}
        rows = []
        for tier in ("coach", "manager"):
            started = time.perf_counter()
            runs = arena(tier=tier, out=Path(folder) / tier, **own)
            seconds, waits = time.perf_counter() - started, runs.seasons["seconds"]
            rows.append([tier, *(f"{x:.0f}" for x in (seconds, waits.max(), waits.sum()))])
    note = f"Six seats of a fake model that takes {CALL_SECONDS} s a call."
    show(
        "Seconds for a league",
        ["Tier", "The run", "Its slowest seat's calls", "All the calls"],
        rows,
        note,
    )


PARTS = {
    "arena-ladder": ladder,
    "arena-habits": habits,
    "arena-fairness": fairness,
    "arena-speed": speed,
}
