"""The built-in policies, each as an agent class and as a faster function of the raw game state."""

import random
import re
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from pitch2board.game.actions import CONTINUE, Action, VerbRow, to_action, to_command
from pitch2board.game.agent import Agent, Context, Script, greedy_command, passive, reference
from pitch2board.game.campaign import DRILLS
from pitch2board.game.editions import EDITIONS, Edition, edition_of, edition_showing, load_rules
from pitch2board.game.fog import SEARCHES
from pitch2board.game.names import club_name, offer_id, player_id
from pitch2board.game.observation import Observation
from pitch2board.game.simulation import Simulation
from pitch2board.game.translation import allowed_names
from pitch2board.inputs import InputError, unknown
from pitch2board.policies.expert import (
    ExpertScript,
    LearnerScript,
    OracleScript,
    PlannerScript,
    ReaderScript,
)
from pitch2board.sim.engine.football import ELEVEN, ROUNDS
from pitch2board.sim.fog.projection import KEPT, ONCE
from pitch2board.sim.fog.records import Advice, NoticeRow
from pitch2board.sim.jit.records import Table, as_array, copied, unpack
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import Command, Verb
from pitch2board.sim.seat.view import View
from pitch2board.vocabulary import Facility, Formation, PlayStyle


class _Sight(NamedTuple):
    step: int
    matchdays: int
    squad: list[int]
    styles: tuple[int, ...]
    style_reading: int
    over_ovr: dict[int, int]
    notices: list[NoticeRow]


class Recollection:
    """Remembers the match reports and advice that the `fog` edition shows an agent only once.

    Pass each observation to `see`, in order. Each is forgotten after `span` matchdays, if given.
    """

    def __init__(self, span: int | None = None) -> None:
        self._span = span
        self._sights: deque[_Sight] = deque()

    def see(self, views: Table[View]) -> None:
        view = unpack(views)
        if self._sights and self._sights[-1].step == view.step:
            return
        report, now = view.fog.report, view.season * ROUNDS + view.rounds_played
        squad = [player.number for player in view.squad[: view.squad_count]]
        over = {row.number: row.rating - row.ovr for row in report.ratings[: report.rating_count]}
        notices = list(view.fog.notices[: view.fog.notice_count])
        styles, reading = tuple(report.styles), report.style_reading
        self._sights.append(_Sight(view.step, now, squad, styles, reading, over, notices))
        while self._span is not None and now - self._sights[0].matchdays > self._span:
            self._sights.popleft()

    def recalled(self, views: Table[View]) -> Table[View]:
        """Return a copy of the latest observation, with remembered statistics and advice added.

        Nothing is added if the game is set to show the agent these running records anyway.
        """
        views = copied(views)
        fog, last = as_array(views)["fog"][0], self._sights[-1]
        if not fog["on"] or fog["knowledge"] != ONCE:
            return views
        players: dict[int, tuple[int, int]] = {}
        notices: dict[int, NoticeRow] = {}
        for sight in self._sights:
            ours, theirs = sight.styles
            for pair, sign in (((ours, theirs), 1), ((theirs, ours), -1)) if ours != theirs else ():
                fog["pairings"]["count"][pair] += 1
                fog["pairings"]["total"][pair] += sign * sight.style_reading
            players = {number: players.get(number, (0, 0)) for number in sight.squad}
            for number in sight.over_ovr.keys() & players.keys():
                count, total = players[number]
                players[number] = count + 1, total + sight.over_ovr[number]
            notices |= {row.match: row for row in sight.notices}
        standing = [
            row
            for match, row in sorted(notices.items())
            if match >= last.matchdays and row.advice != Advice.WITHDRAWN
        ]
        fog["knowledge"], fog["squad"]["readings"][: len(players)] = KEPT, list(players.values())
        fog["notice_count"], fog["notices"][: len(standing)] = len(standing), standing
        return views


class Passive:
    """An agent that answers `Continue` at every decision."""

    def act(self, observation: Observation) -> Action:
        return CONTINUE


class Greedy:
    """The scripted agent that all scores are compared with. Its behaviour must never change."""

    def act(self, observation: Observation) -> Action:
        commands = greedy_command(observation.view_table())
        return to_action(commands, edition_showing(observation).action)


class Expert:
    """A scripted agent that counters the opponent's tactics, rests players and trades ahead."""

    def __init__(self) -> None:
        self._script = ExpertScript(load_rules())

    def start(self, context: Context) -> None:
        self._script = ExpertScript(context.rules)

    def act(self, observation: Observation) -> Action:
        return _action_of(self._script, observation, observation.view_table())


class Learner:
    """A scripted agent that learns players' hidden ability and good tactics from match reports.

    It remembers the last `span` matchdays, or everything if `span` is None.
    """

    def __init__(self, span: int | None = None) -> None:
        self._script, self._memory = LearnerScript(load_rules()), Recollection(span)

    def start(self, context: Context) -> None:
        self._script.rules = context.rules
        for past in context.history:
            if past.observation:
                self._memory.see(past.observation.view_table())

    def act(self, observation: Observation) -> Action:
        self._memory.see(views := observation.view_table())
        return _action_of(self._script, observation, self._memory.recalled(views))


class Planner(Learner):
    """`Learner`, with the best plan of drills for the next `depth` matches. For `campaign`."""

    def __init__(self, depth: int = ROUNDS) -> None:
        super().__init__()
        self._script = PlannerScript(load_rules(), depth)


class Reader(Learner):
    """A scripted agent that learns from match reports and predicts rival agents' play styles."""

    def act(self, observation: Observation) -> Action:
        self._script = script = ReaderScript(self._script.rules)
        named, clubs = getattr(observation, "agent_clubs", ()), observation.view.table["club"]
        script.agent_clubs = [club for club in clubs.tolist() if club_name(club) in named]
        return super().act(observation)


def _action_of(script: ExpertScript, observation: Observation, views: Table[View]) -> Action:
    edition = edition_of(script.rules)
    if edition.observation is not (shown := edition_showing(observation)).observation:
        script.rules, edition = shown.rules, shown  # nobody has called `start`
    return to_action(script.choose(views), edition.action)


class Random:
    """An agent that picks an allowed action uniformly, then legal parameters at random."""

    def __init__(self, seed: int = 0) -> None:
        self._seed, self._model = seed, Action

    def start(self, context: Context) -> None:
        self._seed, self._model = context.seed, edition_of(context.rules).action

    def act(self, observation: Observation) -> Action:
        view, allowed = unpack(observation.view_table()), observation.allowed_actions
        models = self._model, edition_showing(observation).action
        return _random_action(view, allowed, self._seed, *models)


def _random_script(rules: Rules, seed: int = 0) -> Script:
    edition = edition_of(rules)

    def script(simulation: Simulation) -> Table[Command]:
        view = unpack(simulation.view())
        allowed = allowed_names(view.allowed, edition)
        return to_command(_random_action(view, allowed, seed, edition.action))

    return script


def _random_action(view: View, allowed: Sequence[str], seed: int, *models: type[Action]) -> Action:
    """Return a random `allowed` action with legal parameters, using a class from `models`."""
    # Seed a new generator at each step, so that a resumed episode makes the same choices.
    dice = random.Random(f"{seed}/{view.step}")
    name = dice.choice(allowed)
    model = next(model for model in models if name in model.verbs)
    squad, verb = list(view.squad[: view.squad_count]), model.verbs[name]
    values = {
        "player_ids": [player_id(player.number) for player in dice.sample(squad, ELEVEN)],
        "play_style": dice.choice(list(PlayStyle)),
        "formation": dice.choice(list(Formation)),
        **_legal_target(view, verb, dice),
    }
    if "drill" in verb.parameters:
        values["drill"] = dice.choice(DRILLS[: view.preparation.drill_count])
    params = {key: values[key] for key in verb.parameters}
    return model.model_validate({"action": name, "params": params or None})


def _legal_target(view: View, verb: VerbRow, dice: random.Random) -> dict[str, Any]:
    if verb.code == Verb.SUBSTITUTE:
        leaving = dice.choice(list(view.live.field[: view.live.field_count])).number
        entering = dice.choice(list(view.live.bench[: view.live.bench_count])).number
        return {"player_out_id": player_id(leaving), "player_in_id": player_id(entering)}
    if verb.code == Verb.SEARCH:
        return {"position": dice.choice(SEARCHES)}
    if verb.code == Verb.INVEST:
        buildable = [each for each in Facility if view.fog.facilities[each.code].can_invest]
        return {"facility": dice.choice(buildable)}
    if "player_id" not in verb.parameters:
        return {}
    if "offer_id" in verb.parameters:
        offer = dice.choice(list(view.offers[: view.offer_count]))
        ids = {"player_id": player_id(offer.player), "offer_id": offer_id(offer.number)}
        return ids | {"fee": dice.randint(0, 2 * offer.fee)}
    if verb.code in (Verb.SCOUT, Verb.MAKE_BID):
        scouts = verb.code == Verb.SCOUT
        target = dice.choice([t for t in view.market if (t.can_scout if scouts else t.can_bid)])
        fee = dice.randint(0, min(2 * target.value, view.transfer_budget))
        return {"player_id": player_id(target.number), "fee": fee}
    lists = verb.code == Verb.LIST_PLAYER
    player = dice.choice([p for p in view.squad if (p.can_list if lists else p.can_renew)])
    return {"player_id": player_id(player.number), "years": dice.randint(1, view.longest_contract)}


# A factory for each built-in script, which takes the rules and an optional seed. `AGENTS`
# offers most of the same policies as agents, for other agents to build on.
SCRIPTS: dict[str, Callable[..., Script]] = {
    "random": _random_script,
    "passive": lambda rules, seed=0: passive,
    "greedy": lambda rules, seed=0: reference,
    "expert": lambda rules, seed=0: ExpertScript(rules),
    "learner": lambda rules, seed=0: LearnerScript(rules),
    "reader": lambda rules, seed=0: ReaderScript(rules),
    "oracle": lambda rules, seed=0: OracleScript(rules),
}
AGENTS: dict[str, Callable[[], Agent]] = {
    "random": Random,
    "passive": Passive,
    "greedy": Greedy,
    "expert": Expert,
    "learner": Learner,
    "reader": Reader,
}
_PLANNERS = {"planner": ROUNDS} | {f"planner-{depth}": depth for depth in range(1, ROUNDS + 1)}
for _name, _depth in _PLANNERS.items():
    SCRIPTS[_name] = lambda rules, seed=0, depth=_depth: PlannerScript(rules, depth)
    AGENTS[_name] = partial(Planner, _depth)
PRIVILEGED = ("oracle",)  # the scripts that read hidden state


def script_name(given: str, edition: Edition | None = None) -> str:
    """Return the standard spelling of a built-in policy's name, such as `planner-4`.

    Raises `InputError` if there is no such policy, or if it does not play the given `edition`.
    """
    name = re.sub(r"(?<=^planner)[-_ ]?0*(?=\d)", "-", given.strip().lower())
    if name not in SCRIPTS:
        names = [x for x in SCRIPTS if "-" not in x]
        raise unknown("policy", given, [*names, f"planner-1 to -{ROUNDS}", "or module:Class"])
    kind = name.partition("-")[0].replace("reader", "learner")  # it is that, outside an arena
    if edition and kind not in edition.scripts:
        homes = " or ".join(x.name for x in EDITIONS.values() if kind in x.scripts)
        raise InputError(f"{name} does not play {edition.name}; add --edition {homes}")
    return name


def script_named(name: str, rules: Rules, seed: int = 0) -> Script:
    return SCRIPTS[script_name(name, edition_of(rules))](rules, seed)
