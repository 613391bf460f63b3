"""Playing a Python agent, or a script, to the end of an episode."""

from collections.abc import Callable
from itertools import zip_longest

from pitch2board.game.actions import to_action
from pitch2board.policies.agent import Agent, Context, PastDecision
from pitch2board.policies.scripts import Script
from pitch2board.referee.referee import Referee
from pitch2board.referee.scorer import action_of
from pitch2board.text.briefing import briefing


def play_agent(agent: Agent, referee: Referee, quote: Callable[[object], str] = repr) -> None:
    if hasattr(agent, "start"):
        model = referee.episode.edition.action
        history = tuple(
            PastDecision(line.step, action_of(line, model), line.result, seen)
            for line, seen in zip_longest(referee.decisions, referee.shown_before())
        )
        text = briefing(referee.spec, referee.rules)
        agent.start(Context(text, referee.rules, referee.agent_seed, history))
    reason = None
    while not referee.done:
        referee.supervisor.ensure_running(paid=False)
        observation = referee.observation
        if reason:
            told = f"That was not an action ({reason}). Answer once more."
            observation = observation.model_copy(update={"last_action_result": told})
        reason = referee.answer(agent.act(observation), quote=quote)


def play_script(script: Script, referee: Referee) -> None:
    """Play a built-in policy to the end of the episode.

    A script reads the simulation's view directly, which saves building observations.
    """
    episode = referee.episode
    while not referee.done:
        referee.supervisor.ensure_running(paid=False)
        referee.submit(to_action(script(episode.simulation), episode.edition.action))
