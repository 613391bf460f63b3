"""A scaffold with a calculator and a searchable memory. It needs no code for resuming.

p2b evaluate model --scaffold examples/scaffold_with_memory.py:Scholar --model MODEL
"""

import json
import math
import statistics

from pitch2board import Observation, ScaffoldContext, render

OPERATIONS = {"sum": sum, "product": math.prod, "mean": statistics.fmean}
TEXT, NUMBERS = {"type": "string"}, {"type": "array", "items": {"type": "number"}}
ADVICE = "Use your tools as you wish, then end your reply with one action, as a JSON object."


def tool(name: str, description: str, **properties: dict) -> dict:
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


TOOLS = [
    tool("calculate", "Do arithmetic.", operation={"enum": list(OPERATIONS)}, numbers=NUMBERS),
    tool("remember", "Keep a note for later decisions.", note=TEXT),
    tool("recall", "Find your latest notes that hold a word.", word=TEXT),
]


class Scholar:
    def start(self, context: ScaffoldContext) -> None:
        self.context, self.notes = context, []

    def act(self, observation: Observation) -> str:
        system = {"role": "system", "content": f"{self.context.briefing}\n\n{ADVICE}"}
        messages = [system, {"role": "user", "content": render(observation)}]
        while (message := self.context.llm(messages, tools=TOOLS).choices[0].message).tool_calls:
            messages.append(message)
            for call in message.tool_calls:
                result = json.dumps(self.use(call.function.name, call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return message.content

    def use(self, name: str, arguments: str) -> object:
        try:
            given = json.loads(arguments)
            if name == "calculate":
                return OPERATIONS[given["operation"]](given["numbers"])
            if name == "remember":
                self.notes.append(str(given["note"]))
                return "Noted."
            return [note for note in self.notes if str(given["word"]).lower() in note.lower()][-5:]
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            return f"That call failed: {error!r}"
