"""A user's learner. Its source is in the fingerprint that `run-v4` holds, so do not edit it."""

from pitch2board import render


class Diarist:
    def start(self, context):
        self.context, self.diary = context, context.memory / "diary.txt"
        self.entries = self.diary.read_text().splitlines() if self.diary.exists() else []

    def act(self, observation):
        if observation.step % 20 != len(self.entries):
            return {"action": "Continue"}
        system = {"role": "system", "content": self.context.briefing}
        messages = [system, {"role": "user", "content": render(observation)}]
        return self.context.llm(messages).choices[0].message.content

    def end(self, observation):
        self.diary.write_text("\n".join([*self.entries, f"{self.context.feedback().gap:.3f}"]))
