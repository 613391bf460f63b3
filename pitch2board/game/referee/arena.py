"""Presents a multi-agent league to each agent as an ordinary episode, live or replayed from a log.

An agent's call to act blocks while the others move, and returns at that agent's next decision.
"""

import copy
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.editions import edition_of
from pitch2board.game.episode import Episode
from pitch2board.game.league import League, SeatMove
from pitch2board.game.names import club_name, date_of, player_id, player_name
from pitch2board.game.referee.budget import StoppedError
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.simulation import Appraisal
from pitch2board.inputs import InputError
from pitch2board.journal.lines import Contest, Meeting, Place, Ruling, Turn
from pitch2board.sim.engine.football import PERIODS
from pitch2board.sim.jit.records import as_array
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import IN_MATCH, MATCHDAY, Effect
from pitch2board.sim.spec import EpisodeSpec


def play_turn(
    league: League, actions: Mapping[int, Action | None], baselines: Mapping[int, Action]
) -> tuple[Turn, dict[int, Appraisal]]:
    """Play one action per agent. Return the turn's log entry and each agent's expected points."""
    world, first = league.games[0].world, league.seats[0]
    season, day, finished = int(world.season), int(world.day), first.finished
    in_a_match = first.decision in (MATCHDAY, IN_MATCH)
    moves = {
        seat: SeatMove(
            to_command(action or CONTINUE),
            to_command(baselines[seat]) if seat in baselines else None,
        )
        for seat, action in sorted(actions.items())
    }
    appraisals = league.decide(moves)
    contests = list(_contests(league, moves))
    divisions = as_array(league.games)["world"]["clubs"]["division"][0].tolist()
    league.advance()
    has_results = in_a_match and first.match.period == PERIODS
    turn = Turn(
        season=season + 1,
        date=date_of(season, day).isoformat(),
        actions={seat: action and action.as_dict() for seat, action in sorted(actions.items())},
        digest=league.digest,
        contests=contests,
        meetings=list(_meetings(league, divisions)) if has_results else [],
        table=_final_table(league) if first.finished > finished else [],
    )
    return turn, appraisals


def _contests(league: League, moves: Mapping[int, SeatMove]) -> Iterator[Contest]:
    seats = as_array(league.seats)
    verdicts = seats["verdict"][["effect", "player", "amount"]].tolist()
    for seat in moves:
        effect, player, fee = verdicts[seat]
        if effect != Effect.SIGNED:
            continue
        beaten = [other for other in moves if verdicts[other][:2] == (Effect.OUTBID, player)]
        following = [
            other
            for other, state in enumerate(seats)
            if other not in (seat, *beaten)
            and player in state["dossiers"]["number"][: state["dossier_count"]]
        ]
        if beaten or following:
            yield Contest(
                player_id=player_id(player),
                player_name=player_name(player),
                seat=seat,
                fee=fee,
                outbid={other: moves[other].commands[0].amount for other in beaten},
                following=following,
            )


def _meetings(league: League, divisions: list[int]) -> Iterator[Meeting]:
    """Yield the results of the matches just played in which both clubs are run by agents."""
    clubs, sides = as_array(league.seats)["club"].tolist(), as_array(league.seats)["match"]["sides"]
    for seat, (home, away) in enumerate(sides["club"].tolist()):
        if home == clubs[seat] and away in clubs:
            yield Meeting(
                seats=(seat, clubs.index(away)),
                goals=sides["tally"]["goals"][seat].tolist(),
                division=divisions[home] % 2 + 1,
            )


def _final_table(league: League) -> list[Place]:
    world = league.games[0].world
    clubs = list(world.clubs[: world.club_count])
    shown = {club.finish.division for club in clubs if club.office}
    places = (
        Place(
            division=club.finish.division % 2 + 1,
            position=club.finish.position,
            club=club_name(club.number),
            seat=club.office - 1 if club.office else None,
            won=club.finish.record.won,
            drawn=club.finish.record.drawn,
            lost=club.finish.record.lost,
            goals_for=club.finish.record.scored,
            goals_against=club.finish.record.conceded,
            points=club.finish.record.points,
        )
        for club in clubs
        if club.finish.division in shown
    )
    return sorted(places, key=lambda place: (place.division, place.position))


class ReplayBarrier:
    """Steps a multi-agent league through its logged turns, so one agent's game can be replayed."""

    def __init__(self, league: League, turns: list[Turn]) -> None:
        self.league, self.turns, self._played = league, turns, 0

    def take_turn(self, seat: int, action: Action | None, baseline: Action | None) -> Appraisal:
        """Replay logged turns up to agent `seat`'s next decision. `action` itself is ignored."""
        if self._played == len(self.turns):
            return Appraisal()
        appraisal = self._replay({seat: baseline} if baseline else {})[seat]
        self.wait_until_due(seat)
        return appraisal

    def wait_until_due(self, seat: int) -> None:
        while self._played < len(self.turns) and seat not in self.league.due:
            self._replay({})

    def _replay(self, baselines: Mapping[int, Action]) -> dict[int, Appraisal]:
        """Play the next stored turn. Raises `InputError` if it differs from the journal's line."""
        stored, model = self.turns[self._played], edition_of(self.league.rules).action
        name = f"turn {self._played} of the league's journal"
        if list(stored.actions) == self.league.due:
            try:
                actions = {seat: model.stored(given) for seat, given in stored.actions.items()}
            except ValueError:
                raise InputError(f"{name} has a malformed action") from None
            turn, appraisals = play_turn(self.league, actions, baselines)
            if turn == stored:
                self._played += 1
                return appraisals
        raise InputError(
            f"{name} does not replay: it has been edited, or was written by another version of "
            "the game"
        )


class LiveBarrier(ReplayBarrier):
    """Synchronises a league's agents, one per thread: a turn is played once all its actions are in.

    Logged `turns` are replayed first. Each new turn is passed to `keep` before any agent sees it.
    `gates` maps agents to semaphores, which limit how many of them may be thinking at once.
    """

    def __init__(
        self,
        league: League,
        turns: list[Turn],
        keep: Callable[[Turn], None],
        gates: Mapping[int, threading.Semaphore],
    ) -> None:
        super().__init__(league, turns)
        self._keep, self._gates, self._due, self._paused = keep, gates, league.due, False
        self._actions: dict[int, Action | None] = {}
        self._baselines: dict[int, Action] = {}
        self._appraisals: dict[int, Appraisal] = {}
        self._changed = threading.Condition()

    @contextmanager
    def seated(self, seat: int) -> Iterator[None]:
        """Block until this agent's first decision, then hold its concurrency-limit semaphore."""
        with self._changed:
            self.wait_until_due(seat)
        with self._gates.get(seat) or nullcontext():
            yield

    def pause(self) -> None:
        """Stop the league: any agent that waits for the others, now or later, gets an error."""
        with self._changed:
            self._paused = True
            self._changed.notify_all()

    def take_turn(self, seat: int, action: Action | None, baseline: Action | None) -> Appraisal:
        gate = self._gates.get(seat) or threading.Semaphore()
        gate.release()
        try:
            with self._changed:
                self._actions[seat] = action
                self._baselines |= {seat: baseline} if baseline else {}
                if len(self._actions) == len(self._due):
                    self._play()
                self.wait_until_due(seat)
                return self._appraisals[seat]
        finally:
            gate.acquire()

    def wait_until_due(self, seat: int) -> None:
        while seat in self._actions or (self._due and seat not in self._due):
            if self._paused:
                raise StoppedError
            self._changed.wait()

    def _play(self) -> None:
        if self._played < len(self.turns):
            appraisals = self._replay(self._baselines)
        else:
            turn, appraisals = play_turn(self.league, self._actions, self._baselines)
            self._keep(turn)
            self.turns.append(turn)
            self._played += 1
        self._due, self._actions, self._baselines = self.league.due, {}, {}
        self._appraisals |= appraisals
        self._changed.notify_all()


class _SeatEpisode(Episode):
    def __init__(self, barrier: ReplayBarrier, seat: int) -> None:
        league, self._barrier, self._seat = barrier.league, barrier, seat
        self.rules, self.spec = league.rules, league.spec.at_seat(seat)
        self.simulation, self.unreadable = league.simulation(seat), False

    def play(
        self, action: Action | None, baseline: Action | None = None, advance: object = None
    ) -> tuple[Ruling, Appraisal]:
        own = action and self.edition.action.of(action)
        return super().play(own, None, lambda _: self._barrier.take_turn(self._seat, own, baseline))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        """Return a snapshot of this agent's episode, detached from the league, for inspection."""
        still = object.__new__(Episode)
        still.rules, still.spec, still.unreadable = self.rules, self.spec, self.unreadable
        still.simulation = copy.deepcopy(self.simulation)
        return still


class SeatGame(LocalGame):
    """One agent's game in a multi-agent league. Acting blocks until the agent's next decision."""

    def __init__(self, barrier: ReplayBarrier, seat: int, salt: str) -> None:
        super().__init__(_SeatEpisode(barrier, seat), salt)
        self._turns = barrier.turns

    def _afresh(self) -> LocalGame:
        return replayed_seat(self.spec, self.rules, self._salt, self._turns)


def replayed_seat(spec: EpisodeSpec, rules: Rules, salt: str, turns: list[Turn]) -> LocalGame:
    """Return one agent's game, at its start, in a league replayed from the logged `turns`."""
    barrier, seat = ReplayBarrier(League(spec, rules, salt), turns), spec.seat or 0
    barrier.wait_until_due(seat)
    return SeatGame(barrier, seat, salt)
