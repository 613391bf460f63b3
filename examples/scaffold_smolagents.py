"""An agent in smolagents: `p2b evaluate model --scaffold examples/scaffold_smolagents.py:Smol`."""

from smolagents import OpenAIModel, ToolCallingAgent

from pitch2board import Observation, ScaffoldContext, render


class Smol:
    def start(self, context: ScaffoldContext) -> None:
        endpoint = context.endpoint
        model = OpenAIModel(endpoint.model, api_base=endpoint.base_url, api_key=endpoint.api_key)
        # Not a CodeAgent, which would run the model's code where it could read hidden facts.
        self.agent = ToolCallingAgent([], model, instructions=context.briefing, verbosity_level=-1)

    def act(self, observation: Observation) -> object:
        return self.agent.run(render(observation))
