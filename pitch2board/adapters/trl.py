"""A data set and a reward function for TRL's `GRPOTrainer`."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pitch2board.agents.models.responses import joined
from pitch2board.journal.lines import CUT_OFF, Call
from pitch2board.training import Advantage, practice_decisions

if TYPE_CHECKING:
    from datasets import Dataset

__all__ = ["AdvantageReward", "decision_dataset"]

Completion = str | list[dict[str, Any]]


def decision_dataset(*arguments: Any, **keywords: Any) -> "Dataset":
    """Return a Hugging Face `Dataset` of training prompts, one per decision of practice games."""
    from datasets import Dataset

    return Dataset.from_list(list(practice_decisions(*arguments, **keywords)))


class AdvantageReward(Advantage):
    """A TRL reward function: the league points that a completion gains over the default action.

    The trainer passes it the data set's column `situation`, which identifies each decision. A
    completion whose last token is not an end token was cut off, and is rewarded as unreadable. The
    end tokens are the calling trainer's, unless `end_tokens` gives their ids.
    """

    _end_tokens: frozenset[int] = frozenset()  # the default for version 2 pickles

    def __init__(self, *arguments: Any, end_tokens: Iterable[int] = (), **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._end_tokens = frozenset(end_tokens)

    def __call__(
        self, completions: list[Completion], situation: list[str], **others: Any
    ) -> list[float]:
        groups: dict[str, list[Call]] = defaultdict(list)
        endings = self._endings(others) or [None] * len(completions)
        for place, completion, ending in zip(situation, completions, endings, strict=True):
            reply = completion if isinstance(completion, str) else completion[-1].get("content")
            groups[place].append(Call(reply=joined(reply), finish_reason=ending))
        rewards = {place: iter(self.of(place, calls)) for place, calls in groups.items()}
        return [next(rewards[place]) for place in situation]

    def _endings(self, others: dict[str, Any]) -> list[str | None] | None:
        """Return each completion's finish reason, or None if the tokens are not known."""
        if not (tokens := others.get("completion_ids")):
            return None
        # TRL passes no end tokens, but its logging callback is a method of the trainer.
        trainer = getattr(others.get("log_metric"), "__self__", None)
        ends = self._end_tokens or set(getattr(trainer, "eos_token_ids", ()))
        if not ends:
            warnings.warn(
                "the end tokens are unknown, so a reply that was cut off is rewarded as if it had "
                "finished; give AdvantageReward(end_tokens=[tokenizer.eos_token_id])",
                stacklevel=3,
            )
            return None
        return [None if len(ids) and int(ids[-1]) in ends else CUT_OFF for ids in tokens]
