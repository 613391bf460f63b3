"""Playing one episode with a scaffold's class, and resuming by running the class again."""

import asyncio
import inspect
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

from pitch2board.basics.vocabulary import ObservationFormat
from pitch2board.game.actions import Action
from pitch2board.journal.lines import Call
from pitch2board.referee.players import context_of, shown_for_try
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.classes.context import Facilities, ScaffoldContext, Unheeded
from pitch2board.scaffolds.errors import SetupError
from pitch2board.scaffolds.keys import hide_keys
from pitch2board.scaffolds.mcp.shapes import action_functions
from pitch2board.scaffolds.models.gateway import DivergedError, Gateway
from pitch2board.text.judging import action_of_answer


def play_class(
    build: Callable[[], Any], gateway: Gateway, referee: Referee, form: ObservationFormat
) -> None:
    """Play to the episode's end. If the class does not repeat its past play, it starts afresh."""
    with closing(gateway):
        while not referee.done:
            with ExitStack() as cleanup:
                instance = _Instance(gateway, referee, cleanup, form)
                try:
                    instance.catch_up(build)
                except DivergedError as error:
                    referee.restart(str(error))
                    continue
                while not referee.done:
                    instance.take_try(referee)


def _point(referee: Referee) -> tuple[int, int]:
    return len(referee.decisions), len(referee.misreadings)


class _Instance:
    """One instance of the class, from its start until the episode ends or its replay fails."""

    def __init__(
        self, gateway: Gateway, referee: Referee, cleanup: ExitStack, form: ObservationFormat
    ) -> None:
        self._gateway, self._referee = gateway, referee
        self._own = Facilities(gateway, cleanup, referee.transcripts / "folder", form)
        self._loop = cleanup.enter_context(closing(asyncio.Runner()))
        self._agent: Any = None

    def catch_up(self, build: Callable[[], Any]) -> None:
        """Start the class where it last started, and replay it up to the present decision.

        Raises `DivergedError` if it asks or acts otherwise than the journal says.
        """
        gateway, referee = self._gateway, self._referee
        past = referee if referee.origin == _point(referee) else referee.rewound()
        gateway.start_afresh()
        gateway.replayed_step = None if past is referee else len(past.decisions)
        self._agent = build()
        if hasattr(self._agent, "start"):
            tools = action_functions(referee.edition.action, referee.spec)
            context = ScaffoldContext(**vars(context_of(past)), action_tools=tools, _own=self._own)
            self._run(self._agent.start, context)
        while _point(past) < _point(referee):
            gateway.replayed_step = step = len(past.decisions)
            self.take_try(past)
            if len(past.decisions) == step:
                continue
            if step == len(referee.decisions) and gateway.is_over_limit:
                referee.submit(None)  # the forfeit was cut short between its two lines
            taken = [each.decisions[step:][:1] for each in (past, referee)]
            if not taken[1] or taken[0][0].action != taken[1][0].action:
                raise DivergedError(f"it chose another action at decision {step}")
        gateway.replayed_step = None

    def take_try(self, referee: Referee) -> None:
        """Ask the class for an answer, and give that answer to `referee`."""
        gateway = self._gateway
        referee.supervisor.ensure_running(paid=False)
        seen = shown_for_try(referee, referee.misreadings[-1] if referee.misreadings else None)
        answer = self._run(self._agent.act, seen)
        if self._own.form is not ObservationFormat.TEXT and not self._own.form_was_read:
            raise SetupError(
                f"{type(self._agent).__name__} ignores --observation {self._own.form}, so its "
                "label would be wrong; have it call render(observation, context.observation_format)"
            )
        if gateway.is_over_limit:
            referee.forfeit(gateway.over_limit_reason)
            return
        calls: list[Call] = gateway.calls_of_this_decision()

        def read(given: object, model: type[Action]) -> Action:
            return action_of_answer(given, calls, model)

        referee.answer(answer, read, lambda given: hide_keys(repr(given)))

    def _run(self, method: Callable[[Any], Any], argument: object) -> Any:
        """Call one of the class's methods. Whatever stopped its calls counts, even if caught."""
        gateway, result, fault = self._gateway, None, None
        self._own.refusals = 0
        try:
            if inspect.isawaitable(result := method(argument)):
                result = self._loop.run(_awaited(result))
        except (Exception, Unheeded) as error:
            fault = error.__cause__ if isinstance(error, Unheeded) else error
        gateway.settle()
        if gateway.diverged:
            raise DivergedError(f"it made another call at decision {gateway.replayed_step}")
        if fault and not gateway.is_over_limit:
            raise fault
        return result


async def _awaited(result: Any) -> Any:
    return await result
