"""Measures how `fog` rewards learning and memory, and checks the recall metric, for docs/fog.md."""

import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import pandas as pd

from benchmarks import forgetful
from benchmarks.harness import FIXED_TACTICS, SALT, mean, play, show
from benchmarks.probes import FARMERS
from pitch2board import Episode, analysis, evaluate, render
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.analysis.wording import interval, percent
from pitch2board.game.agent import reference
from pitch2board.game.text.prompts import briefing
from pitch2board.policies.builtin import Greedy
from pitch2board.vocabulary import Facility, Knowledge, Scenario, Tier

SEEDS, LONG_SEEDS, REPLAYS = 15, 20, 32
LADDER = ("random", "passive", "greedy", "expert", "learner", "oracle")


def rows_of(
    name: str, seeds: int = SEEDS, knowledge: str = "once", **settings: Any
) -> pd.DataFrame:
    return play(name, seeds, world="compact", replays=REPLAYS, knowledge=knowledge, **settings)


def scores(name: str, seeds: int = SEEDS, **settings: Any) -> "pd.Series[Any]":
    return rows_of(name, seeds, **settings)["expected_score"]


def _in_season(gaps: "pd.Series[Any]", season: int) -> str:
    return interval(mean(gaps[gaps.index.get_level_values("season") == season]), "+z.1f")


def memory() -> None:
    def coach(name: str, knowledge: str) -> "pd.Series[Any]":
        return scores(name, 25, tier="coach", seasons=3, knowledge=knowledge)

    gaps = {
        "learner over expert, under once": coach("learner", "once") - coach("expert", "once"),
        "learner over expert, under kept": coach("learner", "once") - coach("expert", "kept"),
        "learner, told over once": coach("learner", "told") - coach("learner", "once"),
    }
    rows = [
        [name, *(_in_season(gap, season) for season in (1, 2, 3))] for name, gap in gaps.items()
    ]
    show(
        "Memory and learning",
        ["As Coach", "Season 1", "Season 2", "Season 3"],
        rows,
        "On 100 worlds.",
    )


def recall() -> None:
    agents = [forgetful.LastThree, forgetful.LastTwelve, forgetful.BenchesForGood]
    grid: dict[str, Any] = {"edition": "fog", "tier": "coach", "world": "compact", "seeds": "1-10"}
    with tempfile.TemporaryDirectory() as out:
        evaluate(policy="learner", out=out, salt=SALT, quiet=True, **grid)
        runs = evaluate(policy=agents, out=out, salt=SALT, quiet=True, **grid)
    cells: dict[str, list[str]] = {}
    for row in analysis.recall(runs):
        cells.setdefault(row["agent"], []).append(
            f"{percent(row['heeded'])} ({percent(row['by_chance'])})"
        )
    rows = [[agent, *shares] for agent, shares in cells.items()]
    note = "Notices heeded (and by chance), as Coach under once, on 40 worlds."
    show("Recall", ["Script", "Lag 1-3", "4-12", "13 or more"], rows, note)


def ladder() -> None:
    table = {name: [scores(name, tier=tier) for tier in Tier] for name in LADDER}
    rows = [["random", *(interval(mean(own), "z.1f") for own in table["random"])]]
    for low, high in pairwise(LADDER):
        gaps = (ours - theirs for ours, theirs in zip(table[high], table[low], strict=True))
        rows.append([f"{high} over {low}", *(interval(mean(gap), "+z.1f") for gap in gaps)])
    show(
        "Scripts in the fog", ["Under once", *map(str.title, Tier)], rows, f"On {4 * SEEDS} worlds."
    )
    greedy = scores("greedy", tier="coach")
    fixed = {name: mean(scores(name, tier="coach") - greedy) for name in FIXED_TACTICS}
    best = max(fixed, key=lambda name: fixed[name].mean or 0.0)
    learning = mean(scores("learner", tier="coach") - scores("expert", tier="coach"))
    rows = [[f"greedy, {best}, over greedy", interval(fixed[best], "+z.1f")]]
    rows += [["learner over expert", interval(learning, "+z.1f")]]
    show("The best fixed tactic", ["As Coach", "Points"], rows, f"The best of {len(fixed)}.")


def investing() -> None:
    without, rows = scores("never builds", LONG_SEEDS, seasons=5), []
    for name in ("learner", *(f"builds {facility}" for facility in Facility)):
        gaps = scores(name, LONG_SEEDS, seasons=5) - without
        by_scenario = gaps.groupby("scenario").mean()
        rows.append(
            [
                name,
                _in_season(gaps, 1),
                interval(mean(gaps), "+z.1f"),
                *(f"{x:+z.1f}" for x in by_scenario),
            ]
        )
    columns = ["Over a learner who never builds", "Season 1", "A season, over five", *Scenario]
    show("Investment", columns, rows, f"As Manager, on {4 * LONG_SEEDS} worlds.")


def farming() -> None:
    learner, rows = rows_of("learner", 5, seasons=3), []
    for name in ("learner", "never trades", *FARMERS):
        own = rows_of(name, 5, seasons=3)
        worth = own["net_value"][own.index.get_level_values("season") == 3] / 1e6
        gap = mean(own["expected_score"] - learner["expected_score"])
        rows.append([name, interval(gap, "+z.1f"), interval(mean(worth), "+z.0f")])
    columns = ["A Manager who", "Score a season, less learner's", "Net value, millions"]
    show("Farming in the fog", columns, rows, "Over three seasons, on 20 worlds.")
    met = {
        tier: rows_of("greedy", 40, tier=tier).groupby("scenario")["goal_met"].mean()
        for tier in Tier
    }
    rows = [[tier.title(), *(f"{share:.0%}" for share in shares)] for tier, shares in met.items()]
    show("Goals that greedy meets", ["Tier", *Scenario], rows, "On 40 seeds.")


def prompt_tokens(**settings: Any) -> float:
    episode, counts = Episode(salt=SALT, **settings), []
    text = briefing(episode.spec, episode.rules)
    while not episode.done:
        seen = episode.observe()
        counts.append(count_tokens([{"role": "user", "content": text + render(seen)}]))
        episode.act(Greedy().act(seen))
    return statistics.mean(counts)


def season_seconds(**settings: Any) -> float:
    simulation, started = Episode(salt=SALT, **settings).simulation, time.process_time()
    while not simulation.done:
        simulation.step(reference(simulation))
    return time.process_time() - started


def size() -> None:
    rows = []
    for tier in (Tier.COACH, Tier.MANAGER):
        classic = prompt_tokens(tier=tier)
        longer = (prompt_tokens(tier=tier, edition="fog", knowledge=k) / classic for k in Knowledge)
        slower = statistics.median(
            season_seconds(tier=tier, seed=n, edition="fog") / season_seconds(tier=tier, seed=n)
            for n in range(41)
        )
        rows.append([tier.title(), *(f"{ratio - 1:+.0%}" for ratio in (*longer, slower))])
    columns = ["Over classic", *(f"Prompt, {level}" for level in Knowledge), "A season's time"]
    show("Size and speed", columns, rows, "Tokens are cl100k's; seasons are greedy's, in turns.")


PARTS: dict[str, Callable[[], None]] = {
    f"fog-{part.__name__}": part for part in (memory, recall, ladder, investing, farming, size)
}
