"""Setting a study up from a track."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pitch2board.basics.vocabulary import REFERENCE_POLICY
from pitch2board.calibrating.calibration import read_calibration
from pitch2board.game.editions import edition_of, load_rules
from pitch2board.planning.plan import chosen_salt, make_plan
from pitch2board.planning.strays import refuse_strays
from pitch2board.planning.tracks import load_track
from pitch2board.scaffolds.python_agents.driver import python_entrant
from pitch2board.web.games import Venue
from pitch2board.web.playing import Study


def study_of(
    track: str,
    flags: dict[str, Any],
    out: Path,
    rules_file: Path | None,
    calibration: Path | None,
    salt: str | None,
    each: int | None,
) -> Study:
    """All that could be refused is refused here, before anyone comes to play."""
    grid = load_track(track, flags)
    rules = load_rules(rules_file, grid.edition)
    frozen = read_calibration(calibration, edition_of(rules))
    plan = make_plan(grid, [python_entrant(REFERENCE_POLICY)], out, rules, frozen, salt)
    nothing_yet = plan.manifest.model_copy(update={"episodes": []})
    with plan.folder.claimed():
        refuse_strays(replace(plan, manifest=nothing_yet))
        plan.folder.extend(nothing_yet)
    specs = [episode.spec for episode in plan.manifest.episodes]
    return Study(Venue(out, rules, calibration, chosen_salt(salt)), specs, each)
