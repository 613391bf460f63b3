"""Seasons in which a model takes only the first few decisions, since each call costs 15 ms."""

from pitch2board import render
from pitch2board.agents.classes.scaffold import ClassDriver
from pitch2board.agents.cli.driver import CliDriver
from pitch2board.agents.models.loop import ModelLoop
from pitch2board.game.actions import CONTINUE
from tests.fake_provider import move_for
from tests.helpers import episode


def ask_only(count, patch=setattr):
    """From now on, play `Continue` for every model in this process after `count` decisions."""

    def shortened(play):
        def playing(driver, referee):
            def submit(*arguments, **keywords):
                line = usual(*arguments, **keywords)
                while len(referee.decisions) >= count and not referee.done:
                    usual(CONTINUE)
                return line

            usual, referee.submit = referee.submit, submit
            play(driver, referee)

        return playing

    for driver in (ModelLoop, ClassDriver, CliDriver):
        patch(driver, "play", shortened(driver.play))


def digest_after(count):
    """The digest of `ONE_WORLD`, if the fake model takes its first `count` decisions."""
    game = episode(tier="coach", scenario="title", seed=1, salt="benchmark")
    for _ in range(count):
        game.act(move_for(render(game.observe())))
    while not game.done:
        game.act(CONTINUE)
    return game.digest
