"""`python -m benchmarks [PART...]` prints the figures in the docs, as markdown."""

import argparse
from collections.abc import Callable
from pathlib import Path

from benchmarks import (
    accounts,
    against,
    arena,
    board,
    browser,
    campaign,
    depth,
    fog,
    habits,
    long_runs,
    noise,
    practice,
    prices,
    realism,
    speed,
    stopping,
    tactics,
)

parser = argparse.ArgumentParser(description=__doc__)
parts: dict[str, Callable[[], None]] = {
    "realism": lambda: realism.main(arguments.plot),
    "depth": depth.main,
    "tactics": tactics.main,
    "noise": noise.main,
    "speed": speed.main,
    "memory": speed.memory,
    "long-runs": long_runs.main,
    "own-scaffolds": long_runs.own_scaffolds,
    "browser": browser.main,
    **accounts.PARTS,
    **prices.PARTS,
    **stopping.PARTS,
    **arena.PARTS,
    **board.PARTS,
    **fog.PARTS,
    **campaign.PARTS,
    **habits.PARTS,
    **practice.PARTS,
    "fog-realism": lambda: realism.main(edition="fog"),
}
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; by default, all")
parser.add_argument(
    "--plot", type=Path, metavar="PNG", help="save charts of simulated and real football"
)
parser.add_argument(
    "--against", type=Path, metavar="FOLDER", help="compare speed with another checkout"
)
arguments: argparse.Namespace = parser.parse_args()
if unknown := [name for name in arguments.parts if name not in parts]:
    parser.error(f"unknown part {unknown[0]!r}; choose from {', '.join(parts)}")
if arguments.against:
    against.main(arguments.against)
for name in arguments.parts or ([] if arguments.against else parts):
    parts[name]()
