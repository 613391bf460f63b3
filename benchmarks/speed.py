"""How long a season takes on one core."""

import statistics
import time

from pitch2board import load_rules
from pitch2board.evaluation.calibration import play_reference
from pitch2board.settings.spec import EpisodeSpec

SEASONS = 20


def season_ms(tier: str, seed: int) -> float:
    spec = EpisodeSpec.of(
        tier=tier, control="prematch", seasons=1, world="medium", scenario="rebuild", seed=seed
    )
    started = time.perf_counter()
    play_reference(spec, load_rules())
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    season_ms("manager", 0)  # compiles, or loads the cache
    for tier in ("coach", "manager"):
        times = [season_ms(tier, seed) for seed in range(SEASONS)]
        print(f"A 120-club season with greedy as {tier}: median {statistics.median(times):.0f} ms")
