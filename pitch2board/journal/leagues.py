"""The leagues of a multi-agent run (an arena), in which each agent manages one club (a seat).

A league's log holds every agent's actions, so it alone can replay the league. Each agent's club
also has an episode log, with its model calls and its scored decisions.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from pitch2board.journal.episodes import read_lines
from pitch2board.journal.lines import Decision, Line, Turn
from pitch2board.journal.manifest import Arena, Manifest, PlannedEpisode
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import ARENA_REFERENCE


class PlannedLeague(NamedTuple):
    arena: Arena
    spec: EpisodeSpec
    repeat: int
    play: int | None
    """How many seats the agents are rotated by. None in the league where `greedy` has them all."""

    @classmethod
    def of(cls, episode: PlannedEpisode, arena: Arena) -> Self:
        play, seat = None, episode.spec.seat or 0
        if episode.agent in arena.field:
            play = (arena.field.index(episode.agent) - seat) % len(arena.field)
        return cls(arena, episode.spec.at_seat(None), episode.repeat, play)

    @property
    def episodes(self) -> list[PlannedEpisode]:
        """One planned episode for each club that an agent manages in this league."""
        field = (ARENA_REFERENCE,) if self.play is None else self.arena.field
        agents = [field[(seat + (self.play or 0)) % len(field)] for seat in range(self.arena.seats)]
        return [
            PlannedEpisode(agent=agent, spec=self.spec.at_seat(seat), repeat=self.repeat)
            for seat, agent in enumerate(agents)
        ]

    @property
    def _as_episode(self) -> PlannedEpisode:
        label = ARENA_REFERENCE if self.play is None else f"play-{self.play}"
        return PlannedEpisode(agent=label, spec=self.spec.alone(), repeat=self.repeat)

    @property
    def id(self) -> str:
        return self._as_episode.id

    def journal_in(self, folder: Path) -> Path:
        return folder / "leagues" / f"{self._as_episode.name}.jsonl"


def leagues_of(manifest: Manifest) -> list[PlannedLeague]:
    """Return the leagues that a run's agents share, in order. A single-agent game has none."""
    if (arena := manifest.arena) is None:
        return []
    return list(dict.fromkeys(PlannedLeague.of(episode, arena) for episode in manifest.episodes))


def read_turns(path: Path) -> list[Turn]:
    """Return the steps in a multi-agent league's log. Raises `InputError` if the log is corrupt."""
    return [line for line in read_lines(path) if isinstance(line, Turn)]


def is_over(turns: Sequence[Turn], spec: EpisodeSpec) -> bool:
    return sum(bool(turn.table) for turn in turns) == spec.seasons


def actions_of(turns: Iterable[Turn], seat: int) -> list[dict[str, Any] | None]:
    return [turn.actions[seat] for turn in turns if seat in turn.actions]


def disagreement(turns: Iterable[Turn], seat: int, lines: Iterable[Line]) -> str | None:
    """Describe the first action on which the logs of one club and of its league differ, if any."""
    decisions = (line for line in lines if isinstance(line, Decision))
    for line, action in zip(decisions, actions_of(turns, seat), strict=False):
        if line.action != action:
            return f"has another action at decision {line.step} than its league's journal"
    return None
