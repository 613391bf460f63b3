"""A prompt that GEPA improves during practice. It needs `pip install gepa`.

p2b evaluate model --scaffold examples/practice_gepa.py:Evolving --model M --practice 0,4
"""

import gepa
from gepa.adapters.default_adapter.default_adapter import EvaluationResult

from pitch2board import Observation, ScaffoldContext, render

FIRST_ADVICE = "Think about the decision, and then end your reply with one action, as JSON."
DECISIONS = 6  # the costliest of an episode, on which GEPA tries its candidates


class Evolving:
    max_calls = 100  # `end` counts as one decision

    def start(self, context: ScaffoldContext) -> None:
        self.context, self.file = context, context.memory / "advice.txt"
        self.advice = self.file.read_text("utf-8") if self.file.exists() else FIRST_ADVICE
        self.shown: dict[int, str] = {}

    def act(self, observation: Observation) -> str:
        turn = {"role": "user", "content": render(observation)}
        self.shown[observation.step] = turn["content"]
        return self.play([{"role": "system", "content": self.advice}, turn])

    def end(self, observation: Observation) -> None:
        worst = sorted(self.context.feedback().decisions, key=lambda x: x.value)[:DECISIONS]
        cases = [{"input": self.shown[x.step], "decision": x} for x in worst]
        result = gepa.optimize(
            seed_candidate={"advice": self.advice},
            trainset=cases,
            task_lm=self.play,
            evaluator=self.judge,
            reflection_lm=lambda prompt: self.ask([{"role": "user", "content": prompt}]),
            skip_perfect_score=False,  # a value has no upper limit
            max_metric_calls=40,
            seed=self.context.seed,
        )
        self.file.write_text(result.best_candidate["advice"], "utf-8")

    def judge(self, case: dict, reply: str) -> EvaluationResult:
        played = case["decision"]
        value = self.context.value_of(played.step, reply)
        before = f"The move that was played gained {played.value:+.2f}: {played.told}"
        return EvaluationResult(value, f"This gains {value:+.2f} league points. {before}")

    def play(self, messages: list[dict[str, str]]) -> str:
        advice, turn = messages
        system = f"{self.context.briefing}\n\n# Advice\n{advice['content']}"
        return self.ask([{"role": "system", "content": system}, turn])

    def ask(self, messages: list[dict[str, str]]) -> str:
        return self.context.llm(messages).choices[0].message.content or ""
