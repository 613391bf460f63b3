"""A team: one member takes the matches and another the market. Either can be a script.

p2b evaluate model --scaffold examples/scaffold_team.py:Team --model MODEL --models FILE

FILE holds a table `[models.trader]`. `ScriptedMarket` and `ScriptedMatches` need no such table.
"""

from pitch2board import Action, Observation, ScaffoldContext, render
from pitch2board.policies.builtin import Expert

ADVICE = "Think first if you wish, then end your reply with one action, as a JSON object."


class Model:
    """A member who asks one of the scaffold's models afresh at each decision."""

    def __init__(self, name: str) -> None:
        self.name = name

    def start(self, context: ScaffoldContext) -> None:
        self.context = context

    def act(self, observation: Observation) -> Action | str:
        messages = [
            {"role": "system", "content": f"{self.context.briefing}\n\n{ADVICE}"},
            {"role": "user", "content": render(observation)},
        ]
        return self.context.llm(messages, model=self.name).choices[0].message.content


class Team:
    models = ("trader",)
    matches, market = "main", "trader"  # each is a model's name, or a script's class

    def start(self, context: ScaffoldContext) -> None:
        chosen = (self.matches, self.market)
        self.members = [Model(each) if isinstance(each, str) else each() for each in chosen]
        for member in self.members:
            member.start(context)

    def act(self, observation: Observation) -> Action | str:
        coach, trader = self.members
        in_charge = coach if observation.decision in ("matchday", "in_match") else trader
        return in_charge.act(observation)


class ScriptedMarket(Team):
    models = ()
    matches, market = "main", Expert


class ScriptedMatches(Team):
    models = ()
    matches, market = Expert, "main"
