"""A data set and a reward function for TRL's `GRPOTrainer`."""

from collections import defaultdict
from typing import Any

from datasets import Dataset

from pitch2board.training import Advantage, practice_decisions

__all__ = ["AdvantageReward", "decision_dataset"]

Completion = str | list[dict[str, Any]]


def decision_dataset(*arguments: Any, **keywords: Any) -> Dataset:
    """Return `pitch2board.training.practice_decisions`, with these arguments, as a `Dataset`."""
    return Dataset.from_list(list(practice_decisions(*arguments, **keywords)))


class AdvantageReward(Advantage):
    """A reward function for TRL's `reward_funcs`, which gives each completion's value in points.

    The trainer passes it the data set's column `situation`, which identifies each decision.
    """

    def __call__(
        self, completions: list[Completion], situation: list[str], **others: Any
    ) -> list[float]:
        groups: dict[str, list[str]] = defaultdict(list)
        for place, completion in zip(situation, completions, strict=True):
            reply = completion if isinstance(completion, str) else completion[-1].get("content")
            groups[place].append(reply or "")
        rewards = {place: iter(self.of(place, replies)) for place, replies in groups.items()}
        return [next(rewards[place]) for place in situation]
