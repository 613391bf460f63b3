"""A policy that was trained on tensors, as an agent for `p2b evaluate`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pitch2board.envs.options import ActionSet
from pitch2board.envs.tensors import Arrays, Tensors
from pitch2board.game.actions import Action, to_action
from pitch2board.game.agent import Context
from pitch2board.game.editions import load_rules
from pitch2board.game.observation import Observation
from pitch2board.inputs import InputError
from pitch2board.vocabulary import Tier


class TensorAgent(ABC):
    """A base class that lets a policy trained on `ClubEnv`'s tensors play as a Python agent.

    In a subclass, set `tier` and `actions` as they were in training, and implement `choose`.

    Set `checkpoints` to the files that hold the weights, unless they are passed as `Path`
    arguments, or to `()` if there are none. The files' contents are part of the agent's
    fingerprint, so a retrained policy counts as a different agent.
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
        """Return the action for an observation and an action mask, all in `ClubEnv`'s formats."""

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
