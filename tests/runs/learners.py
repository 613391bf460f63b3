"""Classes that are written for practice, and a fake model that keeps to its lessons."""

import json
import random
import re
from collections import Counter

from tests.fake_provider import plays


def plan(observation, arm):
    """Pick a team by one of four rules, of which the last is the best and the first the worst."""
    weight = [-1, 0, 0.1, 0.5][arm]
    fit = [player for player in observation.squad if not (player.injured or player.suspended)]
    fit.sort(key=lambda p: p.ovr if arm == 0 else -p.ovr - weight * p.condition)
    shape = Counter(player.starts_as for player in observation.squad if player.starts_as)
    ids = [p.id for x, n in shape.items() for p in [p for p in fit if p.position == x][:n]]
    return {"action": "SetLineup", "params": {"player_ids": ids}}


class Bandit:
    """Learns each rule's mean value. Its `end` needs what its instance saw in play."""

    label = "bandit"

    def start(self, context):
        self.context, self.file = context, context.memory / "values.json"
        self.values = json.loads(self.file.read_text()) if self.file.exists() else [[], [], [], []]
        self.dice, self.arms = random.Random(context.seed), {}

    def act(self, observation):
        if not all(self.values) or (self.context.practising and self.dice.random() < 0.5):
            arm = self.dice.randrange(4)
        else:
            arm = max(range(4), key=lambda n: sum(self.values[n]) / len(self.values[n]))
        self.arms[observation.step] = arm
        return plan(observation, arm)

    def end(self, observation):
        for decision in self.context.feedback().decisions:
            self.values[self.arms[decision.step]].append(round(decision.value, 3))
        self.file.write_text(json.dumps(self.values, indent=1))


class Whimsical:
    """Writes a random lesson, which changes its play. With none, it draws one for each episode."""

    label = "whimsical"

    def start(self, context):
        self.file, self.whim = context.memory / "arm.txt", random.Random(context.seed).randrange(4)
        self.arm = int(self.file.read_text()) if self.file.exists() else self.whim

    def act(self, observation):
        return plan(observation, self.arm)

    def end(self, observation):
        self.file.write_text(str(self.whim))


def is_reflecting(request):
    return "<lessons>" in request["messages"][0]["content"]


def pupil(request):
    """Skips every decision until it has a lesson. Each reflection adds one, from its feedback."""
    system, turn = (message["content"] for message in request["messages"][:2])
    lessons = re.findall(r"^Lesson: .*", system, re.MULTILINE)
    if is_reflecting(request):
        lessons.append("Lesson: pick a team, " + re.search(r"lineups \S+\d", turn)[0])
        return "<lessons>{}</lessons>".format("\n".join(lessons))
    return plays(request) if lessons else '{"action": "Continue"}'
