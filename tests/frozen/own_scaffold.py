"""A user's scaffold. Its source is in the fingerprint that `run-v3` holds, so do not edit it."""

from pitch2board import render


class Relay:
    def start(self, context):
        self.context = context

    def act(self, observation):
        messages = [
            {"role": "system", "content": self.context.briefing},
            {"role": "user", "content": render(observation)},
        ]
        if observation.step % 10:
            return {"action": "Continue"}
        return self.context.llm(messages, temperature=0).choices[0].message.content
