"""An agent in DSPy: `p2b evaluate model --scaffold examples/scaffold_dspy.py:Predictor`."""

import dspy

from pitch2board import Observation, ScaffoldContext, render


class Predictor:
    def start(self, context: ScaffoldContext) -> None:
        endpoint = context.endpoint
        access = {"api_base": endpoint.base_url, "api_key": endpoint.api_key}
        # With its cache, DSPy would answer a repeat, or another effort, without the model.
        model = dspy.LM(f"openai/{endpoint.model}", model_type="chat", cache=False, **access)
        dspy.configure(lm=model)
        self.predict = dspy.Predict(dspy.Signature("observation -> move", context.briefing))

    def act(self, observation: Observation) -> str:
        return self.predict(observation=render(observation)).move
