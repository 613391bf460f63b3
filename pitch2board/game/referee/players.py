"""The loops that ask a language model, Python agent or script for actions, and play them."""

from itertools import islice, zip_longest

from pitch2board.game.actions import Action, to_action
from pitch2board.game.agent import Agent, Context, PastDecision, Script
from pitch2board.game.observation import Observation
from pitch2board.game.referee.referee import TRIES, Referee
from pitch2board.game.text.prompts import Conversation, Messages, ReplayedDecision, briefing
from pitch2board.game.text.replies import action_in, notebook_in
from pitch2board.journal.lines import Call


class Dialogue:
    """Builds a model's prompt for each decision, and passes its replies to the referee.

    Send `messages` to the model, give the reply to `Referee.record`, and then call `take_reply`.
    """

    def __init__(self, referee: Referee, conversation: Conversation) -> None:
        self._referee, self._conversation = referee, conversation
        self._asked: Observation | None = None  # what the last prompt showed, under `history`

    @property
    def keeps_history(self) -> bool:
        return self._conversation.history is not None

    @property
    def messages(self) -> Messages:
        referee = self._referee
        if self.keeps_history:
            self._remember()
        messages = self._conversation.opening(referee.observation, referee.decisions)
        for call, reason in zip(referee.calls, referee.misreadings, strict=False):
            messages += self._conversation.second_try(call.reply, reason)
        return messages

    @property
    def has_reply(self) -> bool:
        """Whether a recorded model reply is waiting to be read, so that no new call is needed.

        This keeps a resumed run from paying for the same reply twice.
        """
        return len(self._referee.calls) > min(len(self._referee.misreadings), TRIES - 1)

    def take_reply(self) -> None:
        self._referee.answer(self._referee.calls[-1], self.read, notebook=self._notebook())

    def give_up(self) -> None:
        self._referee.submit(None, self._notebook())

    def read(self, call: Call, model: type[Action]) -> Action:
        return action_in(call, model, self._conversation.memory)

    def _remember(self) -> None:
        """Add the decisions since the last prompt to the history, by a replay if need be."""
        referee, start = self._referee, self._conversation.remembered
        if new := referee.decisions[start:]:
            at_hand = [self._asked] if self._asked and len(new) == 1 else ()
            shown = at_hand or islice(referee.shown_before(), start, None)
            for line, seen in zip(new, shown, strict=False):
                given = line.tries if isinstance(line, ReplayedDecision) else ()  # by `p2b ask`
                self._conversation.remember(line, seen, referee.past_tries.get(line.step, given))
        self._asked = referee.observation

    def _notebook(self) -> str | None:
        return notebook_in(self._referee.calls, self._conversation.memory)


def context_of(referee: Referee) -> Context:
    model = referee.edition.action
    history = tuple(
        PastDecision(line.step, model.stored(line.action), line.result, seen)
        for line, seen in zip_longest(referee.decisions, referee.shown_before())
    )
    return Context(
        briefing(referee.spec, referee.rules), referee.rules, referee.agent_seed, history
    )


def shown_for_try(referee: Referee) -> Observation:
    """Return the observation to show. On a retry, it says why the last answer was unreadable."""
    if not referee.misreadings:
        return referee.observation
    told = f"That was not an action ({referee.misreadings[-1]}). Answer once more."
    return referee.observation.model_copy(update={"last_action_result": told})


def play_agent(agent: Agent, referee: Referee) -> None:
    if hasattr(agent, "start"):
        agent.start(context_of(referee))
    while not referee.done:
        referee.budget.ensure_running(paid=False)
        referee.answer(agent.act(shown_for_try(referee)), quote=repr)


def play_script(script: Script, referee: Referee) -> None:
    """Play a built-in policy to the end of the episode.

    A script reads the game's numpy records directly, which saves building observations.
    """
    episode = referee.episode
    while not referee.done:
        referee.budget.ensure_running(paid=False)
        referee.submit(to_action(script(episode.simulation), episode.edition.action))
