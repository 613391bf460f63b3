"""The tensor interface: its spaces, views as observations and masks, and actions as commands."""

from functools import cache
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pitch2board.envs.options import ActionSet
from pitch2board.game.editions import edition_of
from pitch2board.game.simulation import PLAYING
from pitch2board.inputs import InputError
from pitch2board.sim.engine.football import (
    ELEVEN,
    FORMATION_COUNT,
    GROUP_OF,
    MAX_SQUAD,
    STYLE_COUNT,
)
from pitch2board.sim.engine.state import pack_rules
from pitch2board.sim.jit.ahead import compile_ahead
from pitch2board.sim.jit.records import Table, allocate, as_bytes, dtype_of
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import (
    UNCHANGED,
    Command,
    Verb,
    answers_offer,
    names_players,
    sets_plan,
)
from pitch2board.sim.seat.view import View
from pitch2board.sim.tensors import actions as full
from pitch2board.sim.tensors import actions as simple
from pitch2board.sim.tensors import batch
from pitch2board.sim.tensors.layout import BOUND, Desk, Features
from pitch2board.vocabulary import Tier

_MENU = {
    Verb.SUBSTITUTE: simple.SUBSTITUTE,
    Verb.ACCEPT_OFFER: simple.ACCEPT,
    Verb.COUNTER_OFFER: simple.COUNTER,
    Verb.REJECT_OFFER: simple.REJECT,
    Verb.LIST_PLAYER: simple.LIST,
    Verb.RENEW_CONTRACT: simple.RENEW,
}

Arrays = dict[str, NDArray[np.float32]]
# The observation keys that a Coach lacks, each with the lowest tier that has it.
_FROM_TIER = dict.fromkeys(("finances", "contracts", "market", "scouting"), Tier.RECRUITER)
_FROM_TIER |= dict.fromkeys(("offers", "facilities"), Tier.MANAGER)
# The full-action dimensions and the simple choices that a tier gets if it has the verb.
_PARTS = {
    Verb.CONTINUE: (range(full.SCOUTED), range(simple.SCOUTS)),
    Verb.SCOUT: (range(full.SCOUTED, full.OFFER_ROW), range(simple.SCOUTS, simple.ACCEPT)),
    Verb.ACCEPT_OFFER: (range(full.OFFER_ROW, full.SOUGHT), range(simple.ACCEPT, simple.SEARCHES)),
    Verb.SEARCH: (range(full.SOUGHT, full.FACILITY), range(simple.SEARCHES, simple.INVESTMENTS)),
    Verb.INVEST: (
        range(full.FACILITY, len(full.SIZES)),
        range(simple.INVESTMENTS, simple.MENU_END),
    ),
}


def as_full(desk: Desk, command: Command) -> NDArray[np.int64]:
    """Encode a command as a full action, with -1 in the dimensions that are left unset.

    Only a fee is inexact: a bid is rounded up to a step of `FEE_LADDER`, and a counter-offer down.
    """
    view, verb, action = desk.seen, command.verb, np.full(len(full.SIZES), -1)
    squad = [view.squad[index].number for index in desk.slots[: view.squad_count]]
    market = [row.number for row in view.market[: view.market_count]]
    action[full.VERB] = verb
    action[full.STYLE] = STYLE_COUNT if command.style == UNCHANGED else command.style
    keeps_shape = command.formation == UNCHANGED
    action[full.FORMATION] = FORMATION_COUNT if keeps_shape else command.formation
    if names_players(verb):
        named = [squad.index(number) for number in command.players[: command.count]]
        action[full.LINEUP : full.LINEUP + ELEVEN] = (named + [MAX_SQUAD] * ELEVEN)[:ELEVEN]
    elif verb == Verb.SUBSTITUTE:
        action[[full.LEAVING, full.ENTERING]] = (
            squad.index(command.player),
            squad.index(command.other),
        )
    elif verb == Verb.SCOUT:
        action[full.SCOUTED] = market.index(command.player)
    elif verb == Verb.MAKE_BID:
        action[full.WANTED] = row = market.index(command.player)
        fees = _rungs(view.market[row].quoted or view.market[row].value)
        action[full.FEE] = min(np.searchsorted(fees, command.amount), len(fees) - 1)
    elif answers_offer(verb):
        offers = [offer.number for offer in view.offers[: view.offer_count]]
        action[full.OFFER_ROW] = row = offers.index(command.other)
        below = np.searchsorted(_rungs(view.offers[row].fee), command.amount, "right") - 1
        action[full.FEE] = max(below, 0)
    elif verb == Verb.LIST_PLAYER:
        action[full.LISTED] = squad.index(command.player)
    elif verb == Verb.RENEW_CONTRACT:
        action[full.RENEWED] = squad.index(command.player)
        action[full.YEARS] = min(command.amount, full.MOST_YEARS) - 1
    elif verb in (Verb.SEARCH, Verb.INVEST):
        action[full.SOUGHT if verb == Verb.SEARCH else full.FACILITY] = command.amount
    return action


def _rungs(amount: int) -> NDArray[Any]:
    fees: NDArray[Any] = np.floor(full.FEE_LADDER * amount + 0.5)
    return fees


def as_simple(desk: Desk, command: Command) -> int:
    """Return the simple action for the same kind of move as `command`, or 0 if there is none.

    A simple action picks its own players, and changes the style or the formation but not both.
    """
    view, verb = desk.seen, Verb(command.verb)
    if sets_plan(verb) or verb is Verb.MATCH_TACTICS:
        style = view.live.styles[0] if verb is Verb.MATCH_TACTICS else view.plan.style
        reshapes = command.formation not in (UNCHANGED, view.plan.formation)
        if reshapes and command.style in (UNCHANGED, style):
            return int(simple.FORMATIONS + command.formation)
        return int(simple.STYLES + (style if command.style == UNCHANGED else command.style))
    if verb in (Verb.SCOUT, Verb.MAKE_BID):
        target = next(row for row in view.market if row.number == command.player)
        return int(
            (simple.SCOUTS if verb is Verb.SCOUT else simple.BIDS) + GROUP_OF[target.position]
        )
    if verb in (Verb.SEARCH, Verb.INVEST):
        return int(
            (simple.SEARCHES if verb is Verb.SEARCH else simple.INVESTMENTS) + command.amount
        )
    return _MENU.get(verb, 0)


@cache
def _columns(tier: Tier, keys: tuple[str, ...]) -> dict[str, slice]:
    """Return the slice of the flat feature array for each of the `keys` that the tier has."""
    fields: Any = dtype_of(Features).fields
    return {
        key: slice(fields[key][1] // 8, (fields[key][1] + fields[key][0].itemsize) // 8)
        for key in keys
        if _FROM_TIER.get(key, Tier.COACH).code <= tier.code
    }


class Tensors:
    """Converts views to observations and masks, and actions to commands, for `count` worlds.

    A method's `part` argument selects the worlds that one thread works on.
    """

    def __init__(self, tier: Tier, actions: ActionSet, rules: Rules, count: int = 1) -> None:
        self._settings = (tier, actions, rules, count)
        self._simple, self._rules = actions is ActionSet.SIMPLE, pack_rules(rules)
        self.edition = edition = edition_of(rules)
        verbs = [verb for verb in edition.action.verbs.values() if verb.tier.code <= tier.code]
        if trial := next((verb.name for verb in verbs if verb.effect), None):
            raise InputError(f'{trial} has no kernel, and so needs interface="text"')
        compile_ahead(
            *PLAYING,
            batch.describe,
            batch.decode,
            batch.project_worlds,
            batch.step_worlds,
        )
        self._columns = _columns(tier, edition.tensor_keys)
        self._desks, self._features = allocate(Desk, count), allocate(Features, count)
        self._numbers = as_bytes(self._features).view(np.float64).reshape(count, -1)
        self._masks = np.zeros((count, full.SIZES.sum()), bool)
        codes = [verb.code for verb in verbs]
        parts = [part for verb, part in _PARTS.items() if verb in codes]
        # The kernels' number for each choice in the first dimension, and for each dimension.
        self._codes = np.concatenate([menu for _, menu in parts] if self._simple else [codes])
        self._dimensions = np.concatenate([[0]] if self._simple else [own for own, _ in parts])
        rest = [full.STARTS[d] + np.arange(full.SIZES[d]) for d in self._dimensions[1:]]
        self._sizes = np.array([len(choices) for choices in (self._codes, *rest)])
        self._mask_columns = np.concatenate([self._codes, *rest])

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        """Pickle only the settings. A copy has no observations or masks until `show` is called."""
        return type(self), self._settings

    def observation_space(self) -> spaces.Dict:
        return spaces.Dict(
            [
                (key, spaces.Box(-BOUND, BOUND, (part.stop - part.start,), np.float32))
                for key, part in self._columns.items()
            ]
        )

    def action_space(self) -> spaces.Space[Any]:
        return (
            spaces.Discrete(self._sizes[0]) if self._simple else spaces.MultiDiscrete(self._sizes)
        )

    def show(self, views: Table[View], part: slice = slice(None)) -> None:
        masks: Any = self._masks[part]
        batch.describe(views, self._desks[part], self._simple, self._features[part], masks)

    def observations(self, rows: int | slice = slice(None)) -> Arrays:
        numbers = self._numbers[rows, : max(part.stop for part in self._columns.values())]
        bounded = numbers.astype(np.float32)
        np.clip(bounded, -BOUND, BOUND, out=bounded)
        return {
            key: np.ascontiguousarray(bounded[..., part]) for key, part in self._columns.items()
        }

    def masks(self) -> NDArray[np.bool_]:
        return self._masks.take(self._mask_columns, axis=1)

    def by_dimension(self, mask: NDArray[Any]) -> list[NDArray[Any]]:
        """Split a mask, or a row of masks for each world, into the part for each dimension."""
        return np.split(mask, np.cumsum(self._sizes)[:-1], axis=-1)

    def sample(self, dice: np.random.Generator) -> NDArray[np.int64]:
        """Return a random action per world, uniform in each dimension over what the mask allows."""
        lots = self.masks() * (1.0 + dice.random((len(self._masks), len(self._mask_columns))))
        dimensions = self.by_dimension(lots)
        choices = np.column_stack([dimension.argmax(axis=1) for dimension in dimensions])
        return choices[:, 0] if self._simple else choices

    def checked(self, actions: Any, batched: bool) -> NDArray[np.int64]:
        """Validate actions, and return them in the kernels' numbering with one row per world.

        Raises `InputError` if the shape, type or range is wrong.
        """
        count, dimensions = len(self._masks), len(self._sizes)
        one_action = () if self._simple else (dimensions,)
        shape = (count, *one_action) if batched else one_action
        try:
            given = np.asarray(actions)
        except ValueError:
            given = np.asarray(actions, object)
        if given.shape != shape or given.dtype.kind not in "iu":
            wanted = f"an integer array of shape {shape}" if shape else "one integer"
            raise InputError(
                f"an action must be {wanted}, as action_space.sample() gives, "
                f"not {given.dtype.name} of shape {given.shape}"
            )
        rows = np.array(given, np.int64, order="C").reshape(count, dimensions)
        if (outside := (rows < 0) | (rows >= self._sizes)).any():
            world, dimension = np.argwhere(outside)[0]
            raise InputError(
                f"dimension {dimension} of an action must be from 0 to "
                f"{self._sizes[dimension] - 1}, not {rows[world, dimension]}"
            )
        rows[:, 0] = self._codes[rows[:, 0]]
        whole = np.zeros((count, self._dimensions[-1] + 1), np.int64)
        whole[:, self._dimensions] = rows
        return whole

    def nearest_to(self, commands: Table[Command], index: int = 0) -> Any:
        """Return the action closest to a script's command that the mask of world `index` allows."""
        mask, desk, codes = self.masks()[index], self._desks[index], self._codes.tolist()
        if self._simple:
            choice = codes.index(as_simple(desk, commands[0]))
            return np.int64(choice if mask[choice] else 0)
        action = as_full(desk, commands[0])[self._dimensions]
        action[full.VERB] = codes.index(commands[0].verb)
        allowed = [part.argmax() for part in self.by_dimension(mask)]
        return np.where(action < 0, allowed, action)

    def commands(self, rows: NDArray[np.int64], part: slice = slice(None)) -> Table[Command]:
        actions: Any = rows[part]
        commands = allocate(Command, len(actions))
        batch.decode(self._desks[part], self._rules, self._simple, actions, commands)
        return commands
