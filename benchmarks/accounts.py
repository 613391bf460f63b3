"""Checks the accuracy and cost of accounts. It prints the figures in docs/explaining.md."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks.faults import BLUNDERS, FAULTS, Blunderer
from benchmarks.harness import SALT, in_parallel, mean, script_for, show, specs_of
from benchmarks.timings import explain_seconds
from benchmarks.trials import score_from
from pitch2board import Episode, load_rules
from pitch2board.analysis.wording import interval
from pitch2board.game.agent import Script
from pitch2board.game.futures.money import Purse, unspent_worth
from pitch2board.game.futures.rollout import caretaker, real_score
from pitch2board.game.futures.values import Family, Valuer
from pitch2board.game.simulation import Simulation
from pitch2board.journal.values import Value
from pitch2board.policies.expert import ExpertScript
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import FUTURES, Cause, Scenario

CAUSES = [cause.value for cause in Cause if cause is not Cause.DRILLS]
# The number of futures does not bias a mean over worlds, so a few per decision are enough.
FAULT_FUTURES, SHARP_FUTURES = 2, 4


def _valued(
    spec: EpisodeSpec, script: Script, valuer: Valuer
) -> tuple[list[Value], dict[str, float]]:
    """Play an episode, and return each decision's value and a dict of totals in points a season.

    The totals are the score, the luck-free score, each cause, and the sum of all values.
    """
    episode = Episode(**spec.model_dump(), salt=SALT)
    simulation, values, expected, purse = episode.simulation, [], 0.0, Purse()
    while not simulation.done:
        value = valuer.value(simulation, commands := script(simulation))
        values.append(value.with_prices(purse.prices_of(simulation, commands)))
        expected += simulation.appraised_step(commands, None).expected_score
    sums = {cause.value: sum(v.causes.get(cause, 0.0) for v in values) for cause in Cause}
    sums |= {"score": sum(r.score for r in episode.results), "expected": expected}
    sums[Cause.UNSPENT.value] = sum(purse.unspent())
    sums["accounted"] = sum(value.value for value in values) + sum(purse.unspent())
    return values, {name: total / spec.seasons for name, total in sums.items()}


def _sums(name: str, futures: int, spec: EpisodeSpec) -> dict[str, float]:
    script = FAULTS[name].script(load_rules()) if name in FAULTS else script_for(name, spec.seed)
    return _valued(spec, script, Valuer(futures))[1]


@cache
def _table(name: str, specs: tuple[EpisodeSpec, ...], futures: int) -> pd.DataFrame:
    worlds = [(spec.scenario.value, spec.seed) for spec in specs]
    index = pd.MultiIndex.from_tuples(worlds, names=["scenario", "seed"])
    return pd.DataFrame(in_parallel(partial(_sums, name, futures), specs), index)


def _gaps(name: str, base: str, specs: tuple[EpisodeSpec, ...], futures: int) -> pd.DataFrame:
    return _table(name, specs, futures) - _table(base, specs, futures)


def remainder(spec: EpisodeSpec) -> float:
    """Return the points of `random`'s gap to the caretaker that its values leave unexplained.

    The values use real play as their only future, so the result should be zero.
    """
    start = Episode(**spec.model_dump(), salt=SALT).simulation
    sums = _valued(spec, script_for("random", spec.seed), Valuer(family=Family.REAL))[1]
    opening = real_score(start, caretaker(start)) + unspent_worth(start)
    return (sums["score"] - sums["accounted"]) * spec.seasons - opening


def exactness() -> None:
    specs = [s for t in ("coach", "recruiter", "manager") for s in specs_of(1, tier=t)]
    specs += specs_of(1, (Scenario.REBUILD,), seasons=2)
    worst = max(map(abs, in_parallel(remainder, specs)))
    row = ["random, in every tier", str(len(specs)), f"{worst:.1e}"]
    show("It adds up", ["Play", "Episodes", "Largest remainder, points"], [row])


def short_cuts() -> None:
    cases = {
        "Manager, one season": specs_of(25),
        "Coach in crisis, three seasons": specs_of(
            100, (Scenario.CRISIS,), tier="coach", seasons=3
        ),
    }
    rows = []
    for name, specs in cases.items():
        gaps = _gaps("expert", "greedy", specs, FUTURES)
        parts = (gaps["expected"], gaps["accounted"], gaps["expected"] - gaps["accounted"])
        rows.append([name, str(len(specs)), *(interval(mean(x), "+z.2f") for x in parts)])
    columns = ["expert over greedy", "Worlds", "Gap", "Accounted", "Chance"]
    show("What the short cuts lose", columns, rows, f"Points a season, with {FUTURES} futures.")


def planted_faults() -> None:
    rows = []
    for name, fault in FAULTS.items():
        seeds = 24 // len(fault.settings.get("scenarios", Scenario))
        gaps = _gaps(name, "expert", specs_of(seeds, **fault.settings), FAULT_FUTURES)
        causes = gaps[CAUSES].mean().sort_values()
        first, second = (f"{cause} {points:+z.1f}" for cause, points in causes[:2].items())
        share = causes[fault.cause.value] / gaps["expected"].mean()
        rows.append(
            [name, interval(mean(gaps["expected"]), "+z.1f"), first, second, f"{share:.0%}"]
        )
    columns = ["An expert who", "Loss", "Largest cause", "Next", "The right cause's share"]
    note = f"Points a season against expert, on 24 worlds, with {FAULT_FUTURES} futures."
    show("Planted faults", columns, rows, note)


def _blundered(name: str, spec: EpisodeSpec) -> dict[str, float] | None:
    """Return a blunder's real gain, its value, and whether it ranks worst. None if not made."""
    script = Blunderer(rules := load_rules(), BLUNDERS[name][0])
    values, sums = _valued(spec, script, Valuer())
    if script.step is None:
        return None
    own, experts = (
        values[script.step],
        score_from(Simulation(spec, rules, SALT), ExpertScript(rules)),
    )
    return {
        "real": sums["expected"] - experts,
        "value": own.value,
        "worst": own is min(values, key=lambda value: value.value),
        "unpriced": own is min(values, key=lambda value: value.value_unpriced),
        "summer": script.day < rules.calendar.window_opens[1],
    }


def planted_blunder() -> None:
    rows = []
    for name, (_, scenarios) in BLUNDERS.items():
        specs = specs_of(60 // len(scenarios), scenarios)
        found = pd.DataFrame(filter(None, in_parallel(partial(_blundered, name), specs)))
        means, summer = found.mean(), found[found["summer"]]["worst"].mean()
        shares = (f"{share:.0%}" for share in (means["worst"], summer, means["unpriced"]))
        real = f"{means['real']:+.1f} ±{1.96 * found.sem()['real']:.1f}"
        rows.append([name, str(len(found)), real, f"{means['value']:+.1f}", *shares])
    columns = ["An expert who once", "Worlds", "Real gain", "Value", "Ranked worst"]
    columns += ["If in summer", "Unpriced"]
    show("A planted blunder", columns, rows, "Of 60 worlds; in the rest, nobody bid for him.")


def sharpness() -> None:
    gaps = _gaps("expert", "greedy", specs_of(8, seasons=3), SHARP_FUTURES)
    variances = gaps.groupby("scenario").var().mean()
    rows = [
        [name, f"{variances[key] ** 0.5:.1f}", f"{variances[key] / variances['score']:.2f}"]
        for name, key in (
            ("Played", "score"),
            ("Luck-free", "expected"),
            ("Accounted", "accounted"),
        )
    ]
    note = f"expert over greedy as Manager, on {len(gaps)} worlds, with {SHARP_FUTURES} futures."
    show("Three seasons", ["Gap", "SD within a scenario", "Of the played variance"], rows, note)


def cost() -> None:
    explain_seconds(1, 0)  # loads the compiled code
    rows = []
    for seasons in (1, 3):
        turns = [[explain_seconds(seasons, seed, jobs) for jobs in (1, None)] for seed in range(8)]
        rows.append([str(seasons), *(f"{each:.1f}" for each in np.mean(turns, axis=0))])
    note = "Mean seconds to explain expert and greedy as Manager, on eight 120-club worlds."
    show("The cost of explaining a world", ["Seasons", "One core", "Every core"], rows, note)


PARTS: dict[str, Callable[[], None]] = {
    "adds-up": exactness,
    "short-cuts": short_cuts,
    "faults": planted_faults,
    "blunder": planted_blunder,
    "sharpness": sharpness,
    "explain-cost": cost,
}
