"""Playing a Python class that calls no model: a built-in policy, or a user's own agent."""

from collections.abc import Callable
from dataclasses import dataclass

from pitch2board.agents.classes.hosting import ActResult, instance_of
from pitch2board.agents.classes.loading import AgentCode
from pitch2board.agents.driver import Driver, Entrant
from pitch2board.game.agent import Agent
from pitch2board.game.referee.players import play_agent, play_script
from pitch2board.game.referee.referee import Referee
from pitch2board.journal.manifest import AgentCard
from pitch2board.policies.builtin import AGENTS, PRIVILEGED, script_name, script_named

Factory = Callable[[], Agent]


@dataclass(frozen=True)
class PythonDriver(Driver):
    code: AgentCode

    def check(self) -> None:
        self.code.check()

    def play(self, referee: Referee) -> None:
        with instance_of(self.code, referee, calls_models=False) as instance:
            play_agent(instance, referee, ActResult.read, ActResult.quoted)


@dataclass(frozen=True)
class ScriptDriver(Driver):
    name: str
    by_observations: bool = False
    """Whether the script reads observations, as it must if the game is on a leaderboard."""

    def play(self, referee: Referee) -> None:
        if self.by_observations:
            play_agent(AGENTS[self.name](), referee)
        else:
            play_script(script_named(self.name, referee.rules, referee.agent_seed), referee)


def python_entrant(policy: str | Factory, label: str | None = None) -> Entrant:
    """Build the agent for a built-in policy or a user's Python class.

    `policy` is a built-in's name, `module:Class`, a class, or a `functools.partial` of a class.
    """
    if isinstance(policy, str) and ":" not in policy:
        name = script_name(policy)
        card = AgentCard(
            label=label or name,
            kind="scripted",
            privileged=name in PRIVILEGED,
            identity={"policy": name},
        )
        return Entrant(card, ScriptDriver(name))
    code = AgentCode.of(policy)
    agent_class, arguments = code.agent_class, code.identity["arguments"]
    name = f"{agent_class.__module__}:{agent_class.__name__}".removeprefix("__main__:")
    name += f"({arguments})" if arguments else ""
    card = AgentCard(
        label=label or getattr(agent_class, "label", None) or name,
        kind="python",
        model=getattr(agent_class, "model_name", None),
        scaffold=getattr(agent_class, "scaffold_name", None),
        identity=code.identity,
        depends_on=code.depends_on,
    )
    return Entrant(card, PythonDriver(code), code=code)
