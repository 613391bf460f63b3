"""A saved run's folder, opened with the rules and the secret seed that are needed to replay it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pitch2board.agents.scaffolds import stored_history
from pitch2board.game.editions import edition_named
from pitch2board.game.referee.arena import replayed_seat
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import ReplayedDecision, render
from pitch2board.inputs import InputError, validated
from pitch2board.journal.episodes import Journal, read_sound
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.leagues import PlannedLeague, read_turns
from pitch2board.journal.lines import Decision, Turn
from pitch2board.journal.manifest import Manifest, PlannedEpisode, salt_hash
from pitch2board.runs.plan import chosen_salt
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import BENCHMARK_SALT, PRACTICE_SALT


@dataclass(frozen=True)
class StoredRun:
    folder: RunFolder
    manifest: Manifest
    rules: Rules
    salt: str = field(repr=False)

    @classmethod
    def open(cls, run: str | Path, salt: str | None = None) -> "StoredRun":
        """Open a run folder for replay. `salt` is its worlds' secret seed, if they are private."""
        folder = RunFolder(Path(run))
        manifest = folder.read_manifest()
        model = edition_named(manifest.edition).rules_model
        rules = validated(model, manifest.rules, folder.manifest_path)
        return cls(folder, manifest, rules, _salt_of(manifest, salt))

    def journal(self, episode: PlannedEpisode) -> Journal:
        return read_sound(self.folder.journal_of(episode), episode, self.manifest)

    def turns(self, episode: PlannedEpisode) -> list[Turn] | None:
        """Return all agents' moves in the episode's league, or None if its agent played alone."""
        if (arena := self.manifest.arena) is None:
            return None
        return read_turns(PlannedLeague.of(episode, arena).journal_in(self.folder.path))

    def game(self, episode: PlannedEpisode) -> LocalGame:
        """Return the episode's game at its first decision, ready to be replayed."""
        if (turns := self.turns(episode)) is None:
            game = LocalGame.of(episode.spec, self.rules, episode.salt_from(self.salt))
        else:
            game = replayed_seat(episode.spec, self.rules, self.salt, turns)
        card = self.manifest.agents[episode.agent]
        game.history_form = card.form if stored_history(card) else None
        return game

    def refuse_arena(self, what: str) -> None:
        """Raise `InputError` if the run's agents share leagues. `what` says what cannot be done."""
        if self.manifest.arena:
            raise InputError(
                f"{self.folder.path} is an arena, so {what}: a value comes from futures, which "
                "cannot replay the other agents. Use p2b report, show or view, or play the agent "
                "alone with p2b evaluate"
            )


def _salt_of(manifest: Manifest, given: str | None) -> str:
    public = (BENCHMARK_SALT, PRACTICE_SALT, manifest.salt)
    for salt in (*public, chosen_salt(None)) if given is None else (given,):
        if salt is not None and salt_hash(salt) == manifest.salt_hash:
            return salt
    raise InputError(
        "the run has a private salt; give it with --salt"
        if chosen_salt(given) is None
        else "that is not the run's salt"
    )


def replayed(game: LocalGame, journal: Journal) -> Iterator[Decision]:
    """Replay a journal on `game`, yielding each decision just before it is applied.

    A game that has a `history_form` keeps each as a `ReplayedDecision`.
    Raises `InputError` if a decision does not replay as it was recorded.
    """
    referee = Referee(game)
    for line in journal.lines:
        referee.note(line)
        if isinstance(line, Decision):
            yield line
            if form := game.history_form:
                shown, tries = render(game.observe(), form), referee.past_tries.get(line.step, [])
                line = ReplayedDecision(**dict(line), shown=shown, tries=tries)
            if not game.restore(line):
                raise InputError(f"decision {line.step} does not replay; p2b verify says why")
