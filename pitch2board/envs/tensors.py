"""The tensor interface: its spaces, and a batch of views as observations, masks and commands."""

from functools import cache
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pitch2board.engine.records import Table, allocate, as_bytes, dtype_of, pack_rules
from pitch2board.envs.core import batch, full_actions
from pitch2board.envs.core.layout import Desk, Features
from pitch2board.envs.core.scales import BOUND
from pitch2board.envs.core.simple_actions import MENU_SIZES
from pitch2board.envs.options import ActionSet
from pitch2board.game.core.seat import Command, Verb
from pitch2board.game.core.view import View
from pitch2board.settings.errors import InputError
from pitch2board.settings.rules import Rules
from pitch2board.settings.vocabulary import Tier

Arrays = dict[str, NDArray[np.float32]]
# By tier, what the next one adds first: a key, a verb and a dimension of the full action.
_ENDS = {
    Tier.COACH: ("finances", Verb.SCOUT, full_actions.SCOUTED),
    Tier.RECRUITER: ("offers", Verb.ACCEPT_OFFER, full_actions.OFFER),
    Tier.MANAGER: (None, len(Verb), len(full_actions.SIZES)),
}


@cache
def _columns(tier: Tier) -> dict[str, slice]:
    """Where each of the tier's keys lies among the features."""
    columns, start, layout = {}, 0, dtype_of(Features)
    for key in layout.names or ():
        if key == _ENDS[tier][0]:
            break
        columns[key] = slice(start, start := start + layout[key].itemsize // 8)
    return columns


class Tensors:
    """One tier's translation, for `count` worlds. `part` picks some of them, for one thread."""

    def __init__(self, tier: Tier, actions: ActionSet, rules: Rules, count: int = 1) -> None:
        self._settings = (tier, actions, rules, count)
        self._simple, self._rules = actions is ActionSet.SIMPLE, pack_rules(rules)
        self._columns = _columns(tier)
        self._desks, self._features = allocate(Desk, count), allocate(Features, count)
        self._numbers = as_bytes(self._features).view(np.float64).reshape(count, -1)
        self._masks = np.zeros((count, full_actions.SIZES.sum()), bool)
        _, verbs, dimensions = _ENDS[tier]
        if self._simple:
            self._sizes = MENU_SIZES[[tier.code]]
            self._mask_columns = np.arange(self._sizes[0])
        else:
            self._sizes = np.array([verbs, *full_actions.SIZES[1:dimensions]])
            starts = zip(full_actions.STARTS, self._sizes, strict=False)
            self._mask_columns = np.concatenate([start + np.arange(n) for start, n in starts])

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        """A copy is blank until it is shown a view."""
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

    def sample(self, dice: np.random.Generator) -> NDArray[np.int64]:
        """For each world, an even choice among what its mask allows in each dimension."""
        lots = self.masks() * (1.0 + dice.random((len(self._masks), len(self._mask_columns))))
        dimensions = np.split(lots, np.cumsum(self._sizes)[:-1], axis=1)
        choices = np.column_stack([dimension.argmax(axis=1) for dimension in dimensions])
        return choices[:, 0] if self._simple else choices

    def checked(self, actions: Any, batched: bool) -> NDArray[np.int64]:
        """The actions as one row a world, or an error that says what is wanted."""
        count, dimensions = len(self._masks), len(self._sizes)
        shape = (count,) * batched + (dimensions,) * (not self._simple)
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
        rows = np.ascontiguousarray(given, np.int64).reshape(count, dimensions)
        if (outside := (rows < 0) | (rows >= self._sizes)).any():
            world, dimension = np.argwhere(outside)[0]
            raise InputError(
                f"dimension {dimension} of an action must be from 0 to "
                f"{self._sizes[dimension] - 1}, not {rows[world, dimension]}"
            )
        return rows

    def commands(self, rows: NDArray[np.int64], part: slice = slice(None)) -> Table[Command]:
        actions: Any = rows[part]
        commands = allocate(Command, len(actions))
        batch.decode(self._desks[part], self._rules, self._simple, actions, commands)
        return commands
