"""The tensor interface: its spaces, its conversions to and from the game, and `TensorAgent`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pitch2board.envs.options import ActionSet
from pitch2board.game.actions import Action, to_action
from pitch2board.game.agent import Context
from pitch2board.game.editions import edition_of, load_rules
from pitch2board.game.observation import Observation
from pitch2board.game.simulation import PLAYING
from pitch2board.inputs import InputError
from pitch2board.sim.campaign.rules import drill_count
from pitch2board.sim.engine.football import ELEVEN, GROUP_OF, MAX_SQUAD
from pitch2board.sim.jit.ahead import compile_ahead
from pitch2board.sim.jit.records import Table, allocate, as_bytes, dtype_of, packed
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import UNCHANGED, Command, Verb, answers_offer, sets_plan
from pitch2board.sim.seat.view import View
from pitch2board.sim.tensors import actions as layout
from pitch2board.sim.tensors import batch
from pitch2board.sim.tensors.features import BOUND, Desk
from pitch2board.vocabulary import Tier

Arrays = dict[str, NDArray[np.float32]]
# The observation keys that a Coach lacks, each with the lowest tier that has it.
_FROM_TIER = dict.fromkeys(("finances", "contracts", "market", "scouting"), Tier.RECRUITER)
_FROM_TIER |= dict.fromkeys(("offers", "facilities"), Tier.MANAGER)


def _as_full(desk: Desk, command: Command) -> NDArray[np.int64]:
    """Encode a game command as a `MultiDiscrete` action, with -1 in the unused dimensions.

    Only fees lose precision: a bid is rounded up to an available amount, and a counter-offer down.
    """
    view, verb, action = desk.seen, command.verb, np.full(len(layout.SIZES), -1)
    squad = [view.squad[index].number for index in desk.slots[: view.squad_count]]
    market = [row.number for row in view.market[: view.market_count]]
    for dimension, choice in ((layout.STYLE, command.style), (layout.FORMATION, command.formation)):
        action[dimension] = layout.SIZES[dimension] - 1 if choice == UNCHANGED else choice
    action[layout.DRILL] = command.drill
    if verb in (Verb.SET_LINEUP, Verb.SET_MATCH_PLAN):
        named = [squad.index(number) for number in command.players[: command.count]]
        action[layout.LINEUP : layout.LINEUP + ELEVEN] = (named + [MAX_SQUAD] * ELEVEN)[:ELEVEN]
    elif verb == Verb.SUBSTITUTE:
        action[layout.LEAVING] = squad.index(command.player)
        action[layout.ENTERING] = squad.index(command.other)
    elif verb == Verb.SCOUT:
        action[layout.SCOUTED] = market.index(command.player)
    elif verb == Verb.MAKE_BID:
        action[layout.WANTED] = row = market.index(command.player)
        price = view.market[row].quoted or view.market[row].value
        fees = np.floor(layout.FEE_LADDER * price + 0.5)
        action[layout.FEE] = min(np.searchsorted(fees, command.amount), len(fees) - 1)
    elif answers_offer(verb):
        offers = [offer.number for offer in view.offers[: view.offer_count]]
        action[layout.OFFER_ROW] = row = offers.index(command.other)
        fees = np.floor(layout.FEE_LADDER * view.offers[row].fee + 0.5)
        action[layout.FEE] = max(np.searchsorted(fees, command.amount, "right") - 1, 0)
    elif verb == Verb.LIST_PLAYER:
        action[layout.LISTED] = squad.index(command.player)
    elif verb == Verb.RENEW_CONTRACT:
        action[layout.RENEWED] = squad.index(command.player)
        action[layout.YEARS] = min(command.amount, layout.MOST_YEARS) - 1
    elif verb in (Verb.SEARCH, Verb.INVEST):
        action[layout.SOUGHT if verb == Verb.SEARCH else layout.FACILITY] = command.amount
    return action


def _as_simple(view: View, command: Command) -> int:
    """Return the action in the small `Discrete` space that is the same kind of move as `command`.

    Such an action cannot name players, and changes only one of drill, play style and formation.
    """
    verb = Verb(command.verb)
    if sets_plan(verb) and command.drill not in (0, view.preparation.drill + 1):
        return layout.DRILLS + command.drill - 1
    if sets_plan(verb) or verb is Verb.MATCH_TACTICS:
        style = view.live.styles[0] if verb is Verb.MATCH_TACTICS else view.plan.style
        reshapes = command.formation not in (UNCHANGED, view.plan.formation)
        if reshapes and command.style in (UNCHANGED, style):
            return layout.FORMATIONS + command.formation
        return layout.STYLES + (style if command.style == UNCHANGED else command.style)
    first = layout.MENU.index(verb)
    if verb in (Verb.SCOUT, Verb.MAKE_BID):
        target = next(row for row in view.market if row.number == command.player)
        return first + int(GROUP_OF[target.position])
    return first + command.amount if verb in (Verb.SEARCH, Verb.INVEST) else first


def _columns(tier: Tier, keys: tuple[str, ...]) -> dict[str, slice]:
    """Return where each observation key lies in the flat feature array, if this role sees it."""
    slices = {
        key: slice((base + start) // 8, (base + start + field.itemsize) // 8)
        for part, base in dtype_of(batch.Features).fields.values()
        for key, (field, start) in part.fields.items()
    }
    return {key: slices[key] for key in keys if _FROM_TIER.get(key, Tier.COACH).code <= tier.code}


class Tensors:
    """Converts game state to observations and masks, and actions to commands, for `count` worlds.

    A method's `part` argument selects the worlds that one thread works on.
    """

    def __init__(self, tier: Tier, actions: ActionSet, rules: Rules, count: int = 1) -> None:
        self._settings = (tier, actions, rules, count)
        self._simple, self._rules = actions is ActionSet.SIMPLE, packed(Rules, rules)
        self.edition = edition = edition_of(rules)
        verbs = [verb for verb in edition.action.verbs.values() if verb.tier.code <= tier.code]
        if trial := next((verb.name for verb in verbs if verb.effect), None):
            raise InputError(f'{trial} has no kernel, and so needs interface="text"')
        compile_ahead(*PLAYING, *batch.ENTRIES)
        self._columns = _columns(tier, edition.tensor_keys)
        self._desks, self._features = allocate(Desk, count), allocate(batch.Features, count)
        self._numbers = as_bytes(self._features).view(np.float64).reshape(count, -1)
        self._masks = np.zeros((count, layout.SIZES.sum()), bool)
        codes = [verb.code for verb in verbs]
        drills, sizes = drill_count(rules), layout.SIZES.copy()
        sizes[layout.DRILL] = 1 + drills
        menu = [x for x, verb in enumerate(layout.MENU[: layout.DRILLS + drills]) if verb in codes]
        dimensions = [
            index
            for index, (_, verb) in enumerate(layout.DIMENSIONS)
            if verb in codes and sizes[index] > 1
        ]
        # The kernels' number for each choice in the first dimension, and for each dimension.
        self._codes = np.array(menu if self._simple else codes)
        self._dimensions = np.array([0] if self._simple else dimensions)
        rest = [layout.STARTS[d] + np.arange(sizes[d]) for d in self._dimensions[1:]]
        self._sizes = np.array([len(choices) for choices in (self._codes, *rest)])
        self._mask_columns = np.concatenate([self._codes, *rest])

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        """Pickle only the settings. A copy has no observations or masks until `show` is called."""
        return type(self), self._settings

    def observation_space(self) -> spaces.Dict:
        shapes = ((key, (part.stop - part.start,)) for key, part in self._columns.items())
        return spaces.Dict([(key, spaces.Box(-BOUND, BOUND, shape)) for key, shape in shapes])

    def action_space(self) -> spaces.Space[Any]:
        sizes = self._sizes
        return spaces.Discrete(sizes[0]) if self._simple else spaces.MultiDiscrete(sizes)

    def show(self, views: Table[View], part: slice = slice(None)) -> None:
        masks: Any = self._masks[part]
        batch.describe(views, self._desks[part], self._simple, self._features[part], masks)

    def observations(self, rows: int | slice = slice(None)) -> Arrays:
        numbers = self._numbers[rows, : max(part.stop for part in self._columns.values())]
        bounded = numbers.astype(np.float32)
        np.clip(bounded, -BOUND, BOUND, out=bounded)
        return {key: bounded[..., part].copy() for key, part in self._columns.items()}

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
        """Validate actions, and return a row per world, renumbered as the compiled code expects.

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
        """Return the allowed action in world `index` that is closest to a policy's command."""
        mask, desk, codes = self.masks()[index], self._desks[index], self._codes.tolist()
        if self._simple:
            choice = codes.index(_as_simple(desk.seen, commands[0]))
            return np.int64(choice if mask[choice] else 0)
        action = _as_full(desk, commands[0])[self._dimensions]
        action[layout.VERB] = codes.index(commands[0].verb)
        allowed = [part.argmax() for part in self.by_dimension(mask)]
        return np.where(action < 0, allowed, action)

    def commands(self, rows: NDArray[np.int64], part: slice = slice(None)) -> Table[Command]:
        actions: Any = rows[part]
        commands = allocate(Command, len(actions))
        batch.decode(self._desks[part], self._rules, self._simple, actions, commands)
        return commands


class TensorAgent(ABC):
    """A base class that lets a policy trained in the Gymnasium environment play in evaluations.

    Implement `choose`, and set `tier` (the agent's role) and `actions` as they were in training.

    Set `checkpoints` to the files that hold the weights, unless they are passed as `Path`
    arguments, or to `()` if there are none. The files' contents are hashed into the agent's
    identity, so a retrained policy counts as a different agent.
    """

    tier: ClassVar[str | None] = None
    """The tier that the policy was trained in. By default, the episode's tier.

    In an episode of a higher tier, the agent still takes only the actions of this tier.
    """
    actions: ClassVar[str | None] = None
    """The action set that the policy was trained with: `"full"` or `"simple"`."""
    checkpoints: ClassVar[Sequence[str | Path] | str | Path | None] = None
    _context: Context | None = None
    _tensors: Tensors | None = None

    @abstractmethod
    def choose(self, observation: Arrays, mask: NDArray[np.bool_]) -> Any:
        """Return the policy's action, given the Gymnasium observation and legal-action mask."""

    def start(self, context: Context) -> None:
        self._context = context

    def act(self, observation: Observation) -> Action:
        if self._tensors is None:
            if self.actions is None:
                raise InputError(f'set {type(self).__name__}.actions to "full" or "simple"')
            self._tensors = Tensors(
                Tier.parse(self.tier or observation.tier),
                ActionSet.parse(self.actions),
                self._context.rules if self._context else load_rules(),
            )
        self._tensors.show(observation.view_table())
        choice = self.choose(self._tensors.observations(0), self._tensors.masks()[0])
        commands = self._tensors.commands(self._tensors.checked(choice, False))
        return to_action(commands, self._tensors.edition.action)
