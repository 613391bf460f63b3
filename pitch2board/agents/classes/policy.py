"""Playing a Python class that calls no model: a built-in policy, or a user's own agent."""

from collections.abc import Callable
from dataclasses import dataclass

from pitch2board.agents.classes.hosting import ActResult, Instance
from pitch2board.agents.classes.loading import AgentCode
from pitch2board.agents.classes.practice import instance_with_memory
from pitch2board.agents.driver import Driver, Entrant
from pitch2board.game.agent import Agent
from pitch2board.game.referee.players import context_of, play_agent, play_script, shown_for_try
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
        while referee.needs_agent:
            with instance_with_memory(self.code, referee, calls_models=False) as instance:
                # A learner's `end` needs all that its instance has seen, so a resume replays it.
                replays = self.code.has_end or referee.tutor or referee.memory
                past = referee.rewound() if replays else referee
                instance.run("start", context_of(past))
                if reason := _divergence(instance, past, referee):
                    referee.restart(reason)
                    continue
                while not referee.done:
                    _take_try(instance, referee)
                if referee.tutor:
                    instance.run("end", referee.observation)


def _take_try(instance: Instance, referee: Referee) -> None:
    referee.budget.ensure_running(paid=False)
    referee.answer(instance.run("act", shown_for_try(referee)), ActResult.read, ActResult.quoted)


def _divergence(instance: Instance, past: Referee, referee: Referee) -> str | None:
    """Play the instance on `past` until it reaches `referee`. Say where it first differs, if so."""
    while past.point < referee.point:
        step = len(past.decisions)
        _take_try(instance, past)
        if past.decisions[step:] and not referee.took(past.decisions[step]):
            return f"it chose another action at decision {step}"
    return None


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
