"""Playing a Python agent, or a script, to the end of an episode."""

from itertools import zip_longest

from pitch2board.game.actions import to_action
from pitch2board.game.observation import Observation
from pitch2board.policies.agent import Agent, Context, PastDecision
from pitch2board.policies.scripts import Script
from pitch2board.referee.referee import Referee
from pitch2board.referee.scorer import action_of
from pitch2board.text.briefing import briefing


def context_of(referee: Referee) -> Context:
    model = referee.edition.action
    history = tuple(
        PastDecision(line.step, action_of(line, model), line.result, seen)
        for line, seen in zip_longest(referee.decisions, referee.shown_before())
    )
    return Context(
        briefing(referee.spec, referee.rules), referee.rules, referee.agent_seed, history
    )


def shown_for_try(referee: Referee, reason: str | None) -> Observation:
    """Return the observation for a Python agent, with the `reason` why a first try failed."""
    if not reason:
        return referee.observation
    told = f"That was not an action ({reason}). Answer once more."
    return referee.observation.model_copy(update={"last_action_result": told})


def play_agent(agent: Agent, referee: Referee) -> None:
    if hasattr(agent, "start"):
        agent.start(context_of(referee))
    reason = None
    while not referee.done:
        referee.supervisor.ensure_running(paid=False)
        reason = referee.answer(agent.act(shown_for_try(referee, reason)), quote=repr)


def play_script(script: Script, referee: Referee) -> None:
    """Play a built-in policy to the end of the episode.

    A script reads the simulation's view directly, which saves building observations.
    """
    episode = referee.episode
    while not referee.done:
        referee.supervisor.ensure_running(paid=False)
        referee.submit(to_action(script(episode.simulation), episode.edition.action))
