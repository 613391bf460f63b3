"""Scripted agents that give the notebooks something to show. None of them is a language model."""

import random
from typing import ClassVar

from pitch2board import Action, Context, Observation
from pitch2board.policies.builtin import Greedy


class Skipper:
    """Plays as `greedy`, but skips a share of its decisions in the tiers named."""

    share: ClassVar[float] = 0.0
    tiers: ClassVar[tuple[str, ...]] = ("coach", "recruiter", "manager")

    def start(self, context: Context) -> None:
        self.seed, self.greedy = context.seed, Greedy()

    def act(self, observation: Observation) -> Action | dict[str, str]:
        draw = random.Random(f"{self.seed}/{observation.step}").random()
        if observation.tier in self.tiers and draw < self.share:
            return {"action": "Continue"}
        return self.greedy.act(observation)


class Overloaded(Skipper):
    label = "scripted: skips 58% as Manager"
    share, tiers = 0.58, ("manager",)


class KeenAlone(Skipper):
    label, model_name, scaffold_name = "scripted: keen, alone", "scripted keen", "scripted alone"
    share = 0.3


class KeenHelped(Skipper):
    label, model_name, scaffold_name = "scripted: keen, helped", "scripted keen", "scripted helped"
    share = 0.1


class LazyAlone(Skipper):
    label, model_name, scaffold_name = "scripted: lazy, alone", "scripted lazy", "scripted alone"
    share = 0.9


class LazyHelped(Skipper):
    label, model_name, scaffold_name = "scripted: lazy, helped", "scripted lazy", "scripted helped"
    share = 0.4
