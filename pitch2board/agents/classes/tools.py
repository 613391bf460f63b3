"""The built-in `tools` scaffold. It uses only the public interface, as an example to copy.

Your copy can import `Observation`, `ScaffoldContext` and `render` from `pitch2board` itself.
"""

from pitch2board.agents.classes.context import ScaffoldContext
from pitch2board.game.observation import Observation
from pitch2board.game.text.prompts import render

HOW_TO_ANSWER = (
    "# How to answer\nEach message shows one decision. You will not remember earlier ones. Think "
    "first if you wish, then take one action by calling its function."
)


class Tools:
    """An agent that calls the model afresh at each decision, offering each action as a tool."""

    scaffold_name = "tools"

    def start(self, context: ScaffoldContext) -> None:
        self.context = context

    def act(self, observation: Observation) -> str | list[str]:
        context = self.context
        messages = [
            {"role": "system", "content": f"{context.briefing}\n\n{HOW_TO_ANSWER}"},
            {"role": "user", "content": render(observation, context.observation_format)},
        ]
        reply = context.llm(messages, tools=context.action_tools, parallel_tool_calls=False)
        choice = reply.choices[0]
        if not choice.message.tool_calls or choice.finish_reason not in ("tool_calls", "stop"):
            return choice.message.content or ""
        # As text, so that arguments which are not JSON are the model's unreadable answer.
        actions = [
            f'{{"action": "{call.function.name}", "params": {call.function.arguments or "{}"}}}'
            for call in choice.message.tool_calls
        ]
        is_one = len({"".join(action.split()) for action in actions}) == 1
        # A list is no action, so the model is asked again.
        return actions[-1] if is_one else actions
