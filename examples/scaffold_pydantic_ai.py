"""An agent in Pydantic AI, which knows nothing of pitch2board but the endpoint and the game.

pip install "pydantic-ai-slim[openai]"
p2b evaluate model --scaffold examples/scaffold_pydantic_ai.py:Typed --model MODEL
"""

from typing import Any

from pydantic import BaseModel
from pydantic_ai import Agent, UnexpectedModelBehavior
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from pitch2board import Observation, ScaffoldContext  # only for the type annotations


class Move(BaseModel):
    """One action of the game."""

    action: str
    params: dict[str, Any] | None = None


class Typed:
    def start(self, context: ScaffoldContext) -> None:
        endpoint = context.endpoint
        provider = OpenAIProvider(base_url=endpoint.base_url, api_key=endpoint.api_key)
        model = OpenAIChatModel(endpoint.model, provider=provider)
        self.agent = Agent(model, instructions=context.briefing, output_type=Move)
        self.agent.tool_plain(self.look_at)

    def look_at(self, part: str) -> str:
        """Return one part of the observation: table, fixtures, market or recent_results."""
        return self.observation.model_dump_json(include={part})

    async def act(self, observation: Observation) -> str:
        self.observation = observation
        prompt = observation.model_dump_json(
            exclude={"table", "fixtures", "market", "recent_results"}
        )
        try:
            return (await self.agent.run(prompt)).output.model_dump_json()
        except UnexpectedModelBehavior as error:  # the model never gave a move
            return str(error)
