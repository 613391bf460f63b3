"""Fit the match constants to real football: `python -m benchmarks.fit` rewrites the rules file.

Each constant is paired with the statistic that it affects most, and is repeatedly multiplied by the
ratio of the real value to the simulated one. The seeds are fixed, and differ from those on which
realism is reported.
"""

import re
from typing import Any

import numpy as np

from benchmarks.realism import REAL, sample
from pitch2board import Rules, load_rules
from pitch2board.inputs import bundled

ROUNDS = 3
SEEDS, SEASONS = range(8), 3


def _steps(rules: Rules) -> dict[str, Any]:
    """Simulate under `rules`, and return the factor by which to multiply each match constant."""
    found = sample(rules, SEEDS, SEASONS)
    means = found.figures.mean(numeric_only=True)
    ratio = {name: real / means[name] for name, (real, _) in REAL["league"].items()}
    detail = {name: np.array(real) / found.details[name] for name, real in REAL["detail"].items()}
    # One constant sets the home side's edge in both goals and shots, so it fits their mean.
    edge = np.log([means[f"home_{n}"] / means[f"away_{n}"] for n in ("goals", "shots")]).sum()
    shortfall = np.log([ratio[f"home_{n}"] / ratio[f"away_{n}"] for n in ("goals", "shots")]).sum()
    # The shape within each half is from one season's events; the halves' shares, from 28 seasons.
    periods, first = (
        np.array(REAL["detail"]["goals_by_period"]),
        REAL["league"]["first_half_goal_share"][0],
    )
    halves = np.repeat([first / periods[:3].sum(), (1 - first) / periods[3:].sum()], 3) * 100
    cards = ratio["yellows_per_match"] / ratio["fouls_per_match"]
    return {
        "shots": ratio["shots_per_match"],
        "on_target": ratio["on_target_per_match"] / ratio["shots_per_match"],
        "conversion": ratio["goals_per_match"] / ratio["shots_per_match"],
        "corners": ratio["corners_per_match"],
        "fouls": ratio["fouls_per_match"],
        "cards": cards * detail["yellows_by_period"],
        "straight_reds": ratio["reds_per_match"] / ratio["yellows_per_match"],
        "home_advantage": 1 + shortfall / edge,
        "tempo": detail["goals_by_period"] * halves,
        "penalties": detail["penalties_a_match"][0],
        "injuries": detail["match_injuries_per_1000_hours"][0],
    }


def main() -> None:
    path = bundled("calibration") / "rules-v1.toml"
    for number in range(ROUNDS):
        rules, text = load_rules(path), path.read_text()
        steps = _steps(rules)
        for name, step in steps.items():
            moved = np.array(getattr(rules.match, name)) * step
            written = ", ".join(f"{value:.3g}" for value in np.atleast_1d(moved))
            value = f"[{written}]" if moved.ndim else written
            text = re.sub(
                rf"^{name} = (\[.*?\]|\S+)", f"{name} = {value}", text, flags=re.MULTILINE
            )
        path.write_text(text)
        largest = max(float(np.abs(np.array(step) - 1).max()) for step in steps.values())
        print(f"Round {number + 1}: the largest move was {largest:.1%}")


if __name__ == "__main__":
    main()
