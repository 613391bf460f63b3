"""An attempt's run, whose manifest holds its salt. The board and the entrant each keep one."""

from pitch2board.basics.vocabulary import REFERENCE_POLICY
from pitch2board.calibrating.calibration import read_calibration
from pitch2board.game.editions import Edition
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import AgentCard, PlannedEpisode
from pitch2board.planning.plan import manifest_of, plan_of
from pitch2board.running.execution import carry_out
from pitch2board.running.progress import Display
from pitch2board.scaffolds.python_agents.driver import python_entrant
from pitch2board.settings.spec import EpisodeSpec


def plan_salted_run(
    run: RunFolder, cards: list[AgentCard], specs: list[EpisodeSpec], edition: Edition, salt: str
) -> None:
    """Write the manifest of a run in which each agent, and the reference, plays every spec."""
    cards = [*cards, python_entrant(REFERENCE_POLICY).card]
    episodes = [PlannedEpisode(agent=card.label, spec=spec) for card in cards for spec in specs]
    manifest = manifest_of(episodes, cards, edition.rules, read_calibration(None, edition), salt)
    (run.path / "episodes").mkdir(parents=True, exist_ok=True)
    run.write_manifest(manifest.model_copy(update={"salt": salt}))


def play_scripts(run: RunFolder, edition: Edition, jobs: int | None, display: Display) -> None:
    """Play the unfinished episodes of the run's scripts, such as the reference."""
    manifest = run.read_manifest()
    scripts = {x: card for x, card in manifest.agents.items() if card.kind == "scripted"}
    episodes = [episode for episode in manifest.episodes if episode.agent in scripts]
    entrants = [python_entrant(card.identity["policy"], x) for x, card in scripts.items()]
    calibration = read_calibration(None, edition)
    plan = plan_of(episodes, entrants, run.path, edition.rules, calibration, str(manifest.salt))
    carry_out(plan, jobs, None, None, display)
