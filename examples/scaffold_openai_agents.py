"""An agent in the OpenAI Agents SDK: `--scaffold examples/scaffold_openai_agents.py:Manager`."""

import agents
from openai import AsyncOpenAI

from pitch2board import Observation, ScaffoldContext, render


class Manager:
    def start(self, context: ScaffoldContext) -> None:
        endpoint = context.endpoint
        client = AsyncOpenAI(base_url=endpoint.base_url, api_key=endpoint.api_key)
        agents.set_default_openai_client(client)
        agents.set_default_openai_api("chat_completions")
        agents.set_tracing_disabled(True)  # or each prompt is also uploaded to OpenAI
        self.agent = agents.Agent("Manager", instructions=context.briefing, model=endpoint.model)

    async def act(self, observation: Observation) -> str:
        return (await agents.Runner.run(self.agent, render(observation))).final_output
