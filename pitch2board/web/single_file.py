"""`p2b report --out x.html`, with its worst decisions played again where the salt is known."""

from pitch2board.analysis.report.page import as_html
from pitch2board.analysis.runs import Row, Runs
from pitch2board.basics.errors import InputError
from pitch2board.game.observation import Observation
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.web.library import Replayer
from pitch2board.web.pages import TEMPLATES


def full_page(runs: Runs, baseline: str, salt: str | None) -> str:
    replayer = Replayer(runs, salt)

    def reopen(episode: PlannedEpisode, step: int) -> tuple[Row, Observation] | None:
        try:
            return replayer.decision(episode, step)
        except InputError:
            if salt is not None:
                raise
            return None

    return as_html(runs, baseline, reopen, TEMPLATES)
