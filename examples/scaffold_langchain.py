"""An agent in LangChain: `p2b evaluate model --scaffold examples/scaffold_langchain.py:Chain`."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from pitch2board import Observation, ScaffoldContext, render


class Chain:
    def start(self, context: ScaffoldContext) -> None:
        endpoint = context.endpoint
        access = {"base_url": endpoint.base_url, "api_key": endpoint.api_key}
        model = ChatOpenAI(model=endpoint.model, use_responses_api=False, **access)
        self.agent = create_agent(model, system_prompt=context.briefing)

    def act(self, observation: Observation) -> str:
        turn = {"role": "user", "content": render(observation)}
        return self.agent.invoke({"messages": [turn]})["messages"][-1].text
