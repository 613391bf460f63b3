"""This file's text is part of a pinned fingerprint, so it never changes."""

NO_ACTIONS = [
    {"action": "Invest"},
    {"action": "Continue", "params": {"facility": "academy"}},
    {"action": "Scout"},
    None,
    "Hmm.",
]
TOLD = set()


class Stubborn:
    def __init__(self, every):
        self.every, self.asked, self.told = every, 0, TOLD

    def act(self, observation):
        self.asked += 1
        if observation.last_action_result.startswith("That"):
            self.told.add(observation.last_action_result)
        wrong = self.asked % self.every == 0 or self.asked % 11 == 0
        return NO_ACTIONS[self.asked % len(NO_ACTIONS)] if wrong else {"action": "Continue"}
