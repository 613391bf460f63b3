"""Agents for the arena's tests, importable by commands and workers."""

import random
import time
from pathlib import Path

from pitch2board.policies.builtin import Greedy, Random


class Dawdler(Random):
    """Takes a time of its own over each decision, which no seed fixes."""

    def act(self, observation):
        time.sleep(random.SystemRandom().random() / 300)
        return super().act(observation)


class Fickle(Greedy):
    """Would never choose the same styles again."""

    def act(self, observation):
        style = random.SystemRandom().choice(["Counter", "Attacking", "Possession"])
        return {"action": "SetTactics", "params": {"play_style": style}}


class Fragile(Greedy):
    """Crashes in the scenario `title`, for as long as the file `broken` exists."""

    def start(self, context):
        self.breaks = "win the league" in context.briefing

    def act(self, observation):
        if self.breaks and observation.step == 9 and Path("broken").exists():
            raise RuntimeError("a bug in the agent")
        return super().act(observation)
