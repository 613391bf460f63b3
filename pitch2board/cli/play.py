"""`p2b play`."""

import shutil
from pathlib import Path
from typing import Annotated

from pitch2board.cli import options
from pitch2board.cli.options import flag


def play(
    tier: options.OneTier = "manager",
    scenario: options.OneScenario = "rebuild",
    seed: options.OneSeed = "42",
    control: options.OneControl = "prematch",
    seasons: options.OneHorizon = "1",
    world: options.OneWorld = "medium",
    name: Annotated[str, flag(metavar="LABEL", help="Yours, in reports [human].")] = "human",
    repeat: options.Repeat = 0,
    salt: options.Salt = None,
    edition: options.EditionName = None,
    knowledge: options.OneKnowledge = None,
    rules: options.RulesFile = None,
    calibration: options.CalibrationFile = None,
    out: Annotated[Path | None, flag(metavar="RUN", help="To be reported with agents.")] = None,
) -> None:
    """Play in the terminal. Every decision is saved, and the same command goes on from it."""
    import platformdirs
    from rich.console import Console

    from pitch2board import analysis
    from pitch2board.evaluation.plan import chosen_salt
    from pitch2board.evaluation.solo import solo_episode
    from pitch2board.game.editions import CLASSIC, edition_of, load_rules
    from pitch2board.journal.manifest import AgentCard
    from pitch2board.settings.spec import EpisodeSpec, fingerprint
    from pitch2board.terminal.session import Session

    values = load_rules(rules, edition)
    cell = {"tier": tier, "control": control, "seasons": seasons, "world": world}
    level = edition_of(values).knowledge_for(knowledge)
    spec = EpisodeSpec.of(**cell, scenario=scenario, seed=seed, knowledge=level)
    card = AgentCard(label=name, kind="person", identity={"front": "terminal"})
    salt = chosen_salt(salt)
    source = rules or (None if edition_of(values) is CLASSIC else edition_of(values).name)
    game = fingerprint(spec.model_dump(), name, repeat, salt, str(source))
    folder = out or platformdirs.user_state_path("pitch2board") / "games" / game
    console = Console(markup=False, highlight=False, emoji=False)
    with solo_episode(card, spec, repeat, folder, salt, values, calibration) as referee:
        Session(referee, console, referee.shown_before()).run()
    if not referee.done:
        console.print(f"Saved in {folder}", soft_wrap=True)
        console.print("The same command goes on from here; --repeat 1 starts the world again.")
        return
    own = spec.model_dump(mode="json") | {"agent": name, "repeat": repeat}
    for row in analysis.load(folder).seasons.to_dict("records"):
        if own.items() <= row.items():
            console.print(
                f"Season {row['season']}: you scored {row['score']:g}, and the script greedy "
                f"{row['reference_score']:g}. Without match luck, your gap to it is "
                f"{row['expected_gap']:+z.1f} points."
            )
    if out is None:
        shutil.rmtree(folder)
