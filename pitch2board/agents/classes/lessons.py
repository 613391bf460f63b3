"""The built-in `lessons` scaffold. It uses only the public interface, as an example to copy.

Your copy can import `Observation`, `ScaffoldContext` and `render` from `pitch2board` itself.
"""

from xml.etree.ElementTree import ParseError

from pitch2board.agents.classes.context import ScaffoldContext
from pitch2board.game.observation import Observation
from pitch2board.game.text.prompts import render

LONGEST_LESSONS = 2000  # characters
# The words of `stateless`, so that with no lessons the two send the same prompts.
HOW_TO_ANSWER = (
    "# How to answer\nEach message shows one decision. You will not remember earlier ones. Think "
    "first if you wish, then end your reply with one action, as a JSON object."
)
REFLECT = (
    "# Your task now\nYou have just played a practice episode, and are shown what your decisions "
    "were worth. Rewrite your lessons, keeping those that still hold. You will be shown them in "
    "later episodes, which have other clubs and players, so write general rules. Think first if "
    f"you wish, then give them, in at most {LONGEST_LESSONS:,} characters, between <lessons> and "
    "</lessons>."
)


class Lessons:
    """An agent that calls the model afresh at each decision, with lessons from its practice."""

    scaffold_name = "lessons"

    def start(self, context: ScaffoldContext) -> None:
        self.context, self.file = context, context.memory / "lessons.txt"
        self.briefing = context.briefing
        if self.file.exists():
            self.briefing += f"\n\n# Your lessons from practice\n{self.file.read_text('utf-8')}"

    def act(self, observation: Observation) -> str:
        return self.ask(HOW_TO_ANSWER, render(observation, self.context.observation_format))

    def end(self, observation: Observation) -> None:
        reply = self.ask(REFLECT, self.context.feedback())
        _, opened, rest = reply.rpartition("<lessons>")
        lessons, closed, _ = rest.partition("</lessons>")
        if not (opened and closed):  # a parser's error keeps the old memory, and is reported
            raise ParseError("the reply has no <lessons> and </lessons>")
        self.file.write_text(lessons.strip()[:LONGEST_LESSONS], "utf-8", "replace")

    def ask(self, task: str, text: str) -> str:
        system = {"role": "system", "content": f"{self.briefing}\n\n{task}"}
        reply = self.context.llm([system, {"role": "user", "content": text}])
        return reply.choices[0].message.content or ""
