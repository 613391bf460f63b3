"""The low-level game: its state as a numpy record, advanced by actions encoded as integers."""

import json
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pitch2board.game.actions import Action
from pitch2board.game.editions import FOG, edition_of
from pitch2board.game.messages import refusal_text
from pitch2board.inputs import InputError
from pitch2board.journal.lines import SeasonResult
from pitch2board.sim.engine.football import DIVISION_SIZE
from pitch2board.sim.engine.state import open_office
from pitch2board.sim.fog.projection import reveal
from pitch2board.sim.jit import records
from pitch2board.sim.jit.ahead import compile_ahead
from pitch2board.sim.jit.records import Row, Table, allocate, as_array, as_bytes, from_bytes, unpack
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat import flow, luck, state
from pitch2board.sim.seat.projection import project_seat
from pitch2board.sim.seat.state import IN_MATCH, MATCHDAY, Command, Game, Seat, Verb, Verdict
from pitch2board.sim.seat.view import View
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import Control, Knowledge, Outcome

Snapshot = tuple[str, NDArray[np.uint8]]
_RENAMED = {"ledger": "books"}  # maps a field's name in older pickles to its current name
# Fields that versions 1 and 2 kept in the world, and that now belong to the managed club's office.
_OF_THE_OFFICE = ("facilities", "swung_player", "swing", "news_count", "news")

# A power of two, so that a mean over replays is exact in floating point.
REPLAYS = 128
# The compiled functions that every game calls.
PLAYING = (flow.advance_seats, flow.start, luck.appraise, project_seat)


@cache
def _own_layout() -> str:
    return json.dumps(records.dtype_of(Game).descr)


def snapshot_of(games: Table[Game]) -> Snapshot:
    return _own_layout(), as_bytes(games)


def restored(snapshot: Snapshot | NDArray[np.uint8]) -> Table[Game]:
    """Rebuild a game record from a pickled snapshot, which may come from an older version.

    Fields are matched by name, and a field that the snapshot lacks starts at zero. A version 1
    snapshot is a bare array of bytes, with no layout.
    """
    if not isinstance(snapshot, tuple):
        games = restored((files(__package__).joinpath("layout-v1.json").read_text(), snapshot))
        for game in games:
            Action.hand_verbs_to(game.seat)
        return games
    layout, data = snapshot
    if layout == _own_layout():
        return from_bytes(Game, np.require(data, requirements=["A", "W"]))
    stored = np.frombuffer(data, _dtype(json.loads(layout)))
    games = in_layout(Game, stored)
    if "world" in (stored.dtype.names or ()) and not games[0].world.office_count:
        _give_offices(stored, games)
    return games


def in_layout(layout: type[Row], stored: NDArray[Any]) -> Table[Row]:
    """Return a copy of pickled records in today's layout. A field that they lack is zero."""
    table = allocate(layout, len(stored))
    _carry_over(stored, as_array(table))
    return table


def _give_offices(stored: NDArray[Any], games: Table[Game]) -> None:
    """Upgrade an old pickle, which kept news and facilities globally, to keep them per club."""
    worlds = as_array(games)["world"]
    worlds["phase"] = stored["seat"]["phase"]
    for name in set(_OF_THE_OFFICE) & set(stored["world"].dtype.names or ()):
        _carry_over(stored["world"][name], worlds["offices"][name][:, 0])
    for game in games:
        game.seat.club = game.world.managed
        open_office(game.world, game.world.managed)


def _dtype(fields: Any) -> np.dtype[Any]:
    if isinstance(fields, str):
        return np.dtype(fields)
    return np.dtype([(name, _dtype(inner), *map(tuple, shape)) for name, inner, *shape in fields])


def _carry_over(old: NDArray[Any], new: NDArray[Any]) -> None:
    if not old.dtype.names:
        new[tuple(map(slice, old.shape))] = old
        return
    for name in old.dtype.names:
        if name == "in_fog":  # version 2 had this one flag for all of fog's behaviours
            for switch in FOG.switches:
                new["switches"][switch] = old[name]
        elif (today := _RENAMED.get(name, name)) in (new.dtype.names or ()):
            _carry_over(old[name], new[today])
        elif name not in (*_OF_THE_OFFICE, "phase"):
            raise InputError(
                f"the pickle has the field {name!r}, of a later pitch2board; upgrade to load it"
            )


class Appraisal(NamedTuple):
    """An action's expected league points, and (`edge`) those minus a baseline action's."""

    expected_score: float = 0.0
    edge: float = 0.0


def seated_clubs(rules: Rules, spec: EpisodeSpec) -> list[int]:
    """Return each agent's club index: the scenario's club, then those nearest in strength."""
    own, levels = rules.goal_for(spec.scenario, spec.tier).rank - 1, rules.league.levels[0]
    clubs = sorted(range(DIVISION_SIZE), key=lambda n: (abs(levels[n] - levels[own]), abs(n - own)))
    return clubs[: spec.seats or 1]


def begin(
    games: Table[Game], spec: EpisodeSpec, rules: Rules, salt: str, seats: Table[Seat] | None = None
) -> None:
    """Generate a new world in the zero-filled `games`, and simulate up to the first decision.

    `salt` selects the family of worlds. For a multi-agent league, `seats` holds a zero-filled
    record for each agent's own state.
    """
    compile_ahead(*PLAYING)
    edition, seats = edition_of(rules), state.only_seat(games) if seats is None else seats
    edition.hand_rules_to(as_array(games)["world"], rules)
    scenario = rules.goal_for(spec.scenario, spec.tier)
    as_array(seats)["scenario"] = tuple(scenario.model_dump().values())
    for seat, club in zip(seats, seated_clubs(rules, spec), strict=True):
        seat.club, seat.tier, seat.seasons = club, spec.tier.code, spec.seasons
        seat.in_match_control = spec.control is Control.INMATCH
        edition.action.hand_verbs_to(seat)
        if knowledge := edition.knowledge_for(spec.knowledge):
            seat.evidence.knowledge = knowledge.code
    flow.start(games, seats, spec.world_key(salt), spec.world.nations)
    flow.advance_seats(games, seats)


def outcome_of(verb: int, refusal: int) -> Outcome:
    if refusal:
        return Outcome.REJECTED
    return Outcome.SKIPPED if verb == Verb.CONTINUE else Outcome.ACTED


def season_results(seats: Table[Seat]) -> list[SeasonResult]:
    seat: Any = seats
    finished = seat["records"][0, : seat["finished"][0]]
    rows = (dict(zip(finished.dtype.names, values, strict=True)) for values in finished.tolist())
    return [
        SeasonResult.model_validate(row | {"season": season, "digest": f"{row['digest']:016x}"})
        for season, row in enumerate(rows, 1)
    ]


class Simulation:
    """An episode's whole state as one numpy record. It is always at a decision, or finished."""

    agent_clubs: tuple[int, ...] = ()
    """The public numbers of the clubs that other agents run, which everyone may know."""

    def __init__(self, spec: EpisodeSpec, rules: Rules, salt: str) -> None:
        self.games = allocate(Game)
        begin(self.games, spec, rules, salt)

    @classmethod
    def over(cls, games: Table[Game]) -> Self:
        """Wrap an existing game record in a `Simulation`, without copying it."""
        simulation = object.__new__(cls)
        simulation.games = games
        return simulation

    @property
    def game(self) -> Game:
        return self.games[0]

    @cached_property
    def seats(self) -> Table[Seat]:
        """The state that is private to the agent, such as its team plan, as a one-row array."""
        return state.only_seat(self.games)

    @property
    def done(self) -> bool:
        return bool(as_array(self.seats)["done"][0])

    @property
    def decision(self) -> int:
        return int(as_array(self.seats)["decision"][0])

    @property
    def on_matchday(self) -> bool:
        return self.decision == MATCHDAY

    @property
    def steps(self) -> int:
        return int(as_array(self.seats)["step"][0])

    @property
    def seasons_finished(self) -> int:
        return int(as_array(self.seats)["finished"][0])

    @property
    def verdict(self) -> Verdict:
        """The result of the last command: its effect, or the reason why it was rejected."""
        verdicts: Table[Verdict] = as_array(self.seats)["verdict"]
        return unpack(verdicts)

    def view(self, at_least: Knowledge | None = None) -> Table[View]:
        """Return a new numpy record of all that the agent may know now.

        In the `fog` edition, `at_least` overrides the episode's option for how much hidden
        information is shown, but only to show more.
        """
        views = allocate(View)
        project_seat(self.games, self.seats, views)
        if at_least and at_least.code < as_array(views)["fog"]["knowledge"][0]:
            reveal(self.games, self.seats, views, at_least.code)
        return views

    def step(self, commands: Table[Command]) -> None:
        luck.decide_unscored(self.games, self.seats, commands)
        flow.advance_seats(self.games, self.seats)

    def appraised_step(
        self, commands: Table[Command], baseline: Table[Command] | None, replays: int = REPLAYS
    ) -> Appraisal:
        """Play an action, go to the next decision, and return the action's expected league points.

        On a matchday these are the whole match's points. During a match they are the change that
        the action makes. Elsewhere they are zero. The result's `edge` is their excess over the
        `baseline` action's. With no baseline, it is zero on a matchday and the change in a match.
        """
        decision = self.decision
        if decision not in (MATCHDAY, IN_MATCH):
            self.step(commands)
            return Appraisal()
        otherwise = None if decision == MATCHDAY else 0.0
        if baseline is not None and as_bytes(baseline).tobytes() == as_bytes(commands).tobytes():
            otherwise = None
        elif baseline is not None and (decision == MATCHDAY or baseline[0].verb != Verb.CONTINUE):
            twin = self.__deepcopy__({})
            otherwise = luck.decide_and_score(twin.games, baseline, replays)
            is_lineup = decision == MATCHDAY and state.names_players(baseline[0].verb)
            if is_lineup and twin.verdict.refusal:
                reason = refusal_text(twin.verdict, self.game.world.rules)
                raise InputError(f"the baseline would be rejected: {reason}")
        gain = luck.decide_and_score(self.games, commands, replays)
        flow.advance_seats(self.games, self.seats)
        return Appraisal(gain, 0.0 if otherwise is None else gain - otherwise)

    def having_taken(self, commands: Table[Command]) -> Self:
        """Return a copy that has applied the command but not advanced to the next decision."""
        twin = self.__deepcopy__({})
        luck.decide_unscored(twin.games, twin.seats, commands)
        return twin

    def fork(self) -> Self:
        """Return a copy for look-ahead, with hidden attributes kept but every random seed zeroed.

        A policy that simulates the copy therefore cannot foresee the real game's random events.
        """
        twin = self.__deepcopy__({})
        game = as_array(twin.games)
        world = game["world"]
        for holder in (world, world["clubs"], world["players"]):
            holder["key"] = 0
        world["digest"] = 0
        for match in (world["matches"], game["seat"]["match"], game["trial"]["match"]):
            match["key"] = match["sides"]["sheet"]["key"] = 0
        game["trial"]["replay"] = 0
        return twin

    def __getstate__(self) -> Snapshot:
        return snapshot_of(self.games)

    def __setstate__(self, snapshot: Snapshot) -> None:
        self.games = restored(snapshot)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.over(records.copied(self.games))
