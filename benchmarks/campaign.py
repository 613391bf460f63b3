"""Measures how planning pays in `campaign`, and checks foresight and payback, for the docs."""

import random
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import fog, horizons
from benchmarks.harness import SALT, in_parallel, mean, show, specs_of
from pitch2board import Episode, analysis, evaluate, explain, load_rules
from pitch2board.analysis.foresight import curve_of, depths_reached, tallies_of
from pitch2board.analysis.wording import interval
from pitch2board.game.agent import reference
from pitch2board.game.campaign.foresight import planned_drill, verdict_on
from pitch2board.journal.lines import DrillVerdict
from pitch2board.policies.builtin import script_named
from pitch2board.reports import report
from pitch2board.sim.campaign.planning import lot_of
from pitch2board.sim.campaign.records import after_drill, level_of, worth_met
from pitch2board.sim.engine.football import ROUNDS
from pitch2board.sim.jit.records import as_array, unpack
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import DEPTHS, Scenario, Tier

SEEDS, REPLAYS = 25, 32
RULES = load_rules(edition="campaign")
# Given a season's preparation, as a one-row array, returns a drill counted from 1.
Chooser = Callable[[Any], int]


def _features(own: Any, drill: int) -> Any:
    """Describe a drill by what is known without the calendar beyond today."""
    after = after_drill(own, own.levels, drill)
    levels = np.sort([level_of(after, quality) for quality in range(own.quality_count)]) / 6 - 1
    today = worth_met(own, after, own.drilled) / 10
    return np.array([today, levels.std(), after == own.levels, *levels, *levels**2, 1.0])


def _by_weights(weights: Any, preparations: Any) -> int:
    own = unpack(preparations)
    scores = [_features(own, drill)[: len(weights)] @ weights for drill in range(own.drill_count)]
    return 1 + max(range(own.drill_count), key=lambda x: (round(scores[x], 9), lot_of(own, x)))


@cache
def _bandit(discount: float) -> Any:
    """Fit a linear bandit on 400 practice seasons, to the worth met, with later ones discounted."""
    dice, rows, returns, weights = random.Random(0), [], list[float](), np.zeros(1)
    for seed in range(400):
        game = Episode("coach", dice.choice(list(Scenario)), seed, world="compact", rules=RULES)
        preparations, met = as_array(game.simulation.seats)["preparation"], []
        for match in range(ROUNDS):
            own = unpack(preparations)
            explores = dice.random() < 0.2
            drill = dice.randrange(7) if explores else _by_weights(weights, preparations) - 1
            rows.append(_features(own, drill))
            met.append(rows[-1][0])
            preparations["levels"] = after_drill(own, own.levels, drill)
            preparations["drilled"] = match + 1
        returns += [sum(x * discount**n for n, x in enumerate(met[at:])) for at in range(ROUNDS)]
        if seed % 20 == 19:
            weights = np.linalg.lstsq(np.array(rows), np.array(returns), rcond=None)[0]
    return weights


def _slipping(depth: int, share: float, preparations: Any) -> int:
    dice = random.Random(preparations.tobytes())
    return dice.randint(1, 7) if dice.random() < share else planned_drill(preparations, depth)


def _season(choose: Chooser, scored: bool, spec: EpisodeSpec) -> dict[str, Any]:
    """Play `learner` with the drills that `choose` gives. Return its score, or else its tallies."""
    simulation = Episode(**spec.model_dump(), rules=RULES, salt=SALT).simulation
    script = script_named("learner", RULES) if scored else reference
    preparations, score = as_array(simulation.seats)["preparation"], 0.0
    verdicts: list[DrillVerdict] = []
    while not simulation.done:
        commands = script(simulation)
        if simulation.on_matchday:
            commands[0].drill = choose(preparations)
        if scored:
            score += simulation.appraised_step(commands, None, REPLAYS).expected_score
        else:
            verdicts += filter(None, [verdict_on(simulation, commands)])
            simulation.step(commands)
    listed = preparations["gained"][0] / 10
    return {"score": score, "listed": listed, "tallies": tallies_of(verdicts)}


def _played(choose: Chooser, seeds: int, scored: bool = True, tier: str = "coach") -> pd.DataFrame:
    specs = specs_of(seeds, tier=tier, knowledge="told")
    worlds = pd.MultiIndex.from_tuples([(x.scenario.value, x.seed) for x in specs])
    rows = in_parallel(partial(_season, choose, scored), specs)
    return pd.DataFrame(rows, worlds.set_names(["scenario", "seed"]))


def _points(values: "pd.Series[Any]") -> str:
    return interval(mean(values), "+z.1f")


def depths() -> None:
    played = {depth: _played(partial(_slipping, depth, 0.0), SEEDS) for depth in DEPTHS}
    rows = []
    for before, depth in pairwise(DEPTHS):
        gaps = (played[depth][x] - played[1][x] for x in ("score", "listed"))
        step = played[depth]["score"] - played[before]["score"]
        rows.append([f"planner-{depth}", *map(_points, gaps), _points(step)])
    columns = ["As Coach", "Over planner-1", "As listed", "Over the row above"]
    show("Depth pays", columns, rows, f"On {4 * SEEDS} worlds.")
    ends = [_played(partial(_slipping, x, 0.0), SEEDS, tier="manager") for x in (1, ROUNDS)]
    rows = []
    for tier, (first, last) in {"coach": (played[1], played[ROUNDS]), "manager": ends}.items():
        gaps_by = (
            (last[["score", "listed"]] - first[["score", "listed"]]).groupby("scenario").mean()
        )
        rows.append([tier, *(f"{x.score:.1f} ({x.listed:.1f})" for x in gaps_by.itertuples())])
    show("planner over planner-1: gained (and listed)", ["Tier", *Scenario], rows)


def blind() -> None:
    habits: dict[str, Chooser] = {
        **{f"always drill {n}": partial(lambda n, own: n, n) for n in (1, 4, 7)},
        "each drill in turn": lambda own: 1 + int(own["drilled"][0]) % 7,
        "today's best, and stays even": partial(_by_weights, np.array([1.0, -0.6])),
        "today's best, and specialises": partial(_by_weights, np.array([1.0, 0.6])),
        "today's best, and raises its top two": partial(
            _by_weights, np.array([1.0, 0, 0, 0, 0, 0, 0.4, 0.1])
        ),
        "a linear bandit": partial(_by_weights, _bandit(0.0)),
        "the same, rewarded for later matches too": partial(_by_weights, _bandit(0.9)),
    }
    base = _played(partial(_slipping, 1, 0.0), SEEDS)["score"]
    rows = [[name, _points(_played(x, SEEDS)["score"] - base)] for name, x in habits.items()]
    show("Blind to the calendar", ["Drills", "Over planner-1"], rows, f"On {4 * SEEDS} worlds.")


def lookahead() -> None:
    dice, rows = np.random.default_rng(0), []
    cases = [*((depth, share) for depth in (2, 4, 8) for share in (0.0, 0.2)), (0, 1.0)]
    for depth, share in cases:
        pool = np.array(list(_played(partial(_slipping, depth, share), 40, False)["tallies"]))
        found = [depths_reached(curve_of(dice.choice(pool, 16))) for _ in range(1000)]
        wanted = DEPTHS.index(depth) + 1 if depth else 0
        name = f"planner-{depth}, slipping {share:.0%}" if depth else "random"
        rows.append([name, f"{found.count(wanted) / len(found):.1%}"])
    note = "1,000 draws of 16 worlds from 160. A slip is a random drill. For random, right is none."
    show("Lookahead", ["Drills", "Found right"], rows, note)


def accounts() -> None:
    grid: dict[str, Any] = {"world": "compact", "seeds": "1-6", "salt": SALT, "quiet": True}
    with tempfile.TemporaryDirectory() as out:
        evaluate("foresight", policy="planner-4,planner", out=out, **grid)
        runs = explain(out, futures=4, salt=SALT, quiet=True)
        print(report(runs, "markdown", tables=["where-the-points-went"]))
        lossless = runs.decisions[runs.decisions["drill_loss"] == 0]
    print(f"The lowest drills value of a best drill: {lossless['cause_drills'].min()}\n")


def payback() -> None:
    agents = [horizons.Builder, horizons.Spender, horizons.LetsContractsGo, horizons.Usual]
    grid: dict[str, Any] = {"tier": "manager", "seasons": 3, "world": "compact", "seeds": "1-8"}
    with tempfile.TemporaryDirectory() as out:
        evaluate(policy=agents, out=out, salt=SALT, quiet=True, **grid)
        runs = explain(out, futures=2, salt=SALT, quiet=True)
    for agent, baseline in (("builder", "spender"), ("lets contracts go", "expert")):
        pair = runs.select(agent=[agent, baseline])
        print(report(pair, "markdown", baseline, ["payback"]))
    chances = {(x["agent"], x["paid"]): x["chance"] for x in analysis.payback(runs)}
    rows = [[agent, str(paid), interval(x, "+z.1f")] for (agent, paid), x in chances.items()]
    show("Left unexplained, against greedy", ["Agent", "Season", "Points"], rows)


def _tally_seconds(seed: int, rules: Any) -> float:
    simulation, seconds = Episode("coach", seed=seed, rules=rules, salt=SALT).simulation, 0.0
    while not simulation.done:
        commands, started = reference(simulation), time.process_time()
        verdict_on(simulation, commands)
        seconds += time.process_time() - started
        simulation.step(commands)
    return seconds


def size() -> None:
    rows, editions = [], ({"edition": "campaign"}, {"edition": "fog", "knowledge": "told"})
    for tier in (Tier.COACH, Tier.MANAGER):
        ours, theirs = (fog.prompt_tokens(tier=tier, **each) for each in editions)
        times = ([fog.season_seconds(tier=tier, seed=n, **x) for x in editions] for n in range(41))
        slower = statistics.median(own / other for own, other in times)
        rows.append([tier.title(), f"{ours / theirs - 1:+.0%}", f"{slower - 1:+.0%}"])
    show("Size and speed", ["Over fog, under told", "Prompt", "A season's time"], rows)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "larger.toml")).write_text(
            "[campaign]\nqualities = 7\ndrills = 10\nneed_size = 4\n"
        )
        games = {"usual": (RULES, 9), "larger": (load_rules(path, "campaign"), 3)}
    rows = [
        [name, f"{statistics.median(_tally_seconds(n, rules) for n in range(count)):.2f}"]
        for name, (rules, count) in games.items()
    ]
    show("A season's tallies", ["Game", "Seconds"], rows)


PARTS: dict[str, Callable[[], None]] = {
    f"campaign-{part.__name__}": part for part in (depths, blind, lookahead, accounts, size)
} | {"payback": payback}
