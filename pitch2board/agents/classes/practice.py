"""Gives an instance of a user's class its memory and, in practice, its feedback; stores the memory.

Each instance works on a private copy, which is deleted when it ends. Only a practice episode that
has reached the end of the class's `end` has its copy stored.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from pitch2board.agents.classes.hosting import ActResult, Instance, instance_of
from pitch2board.agents.classes.loading import AgentCode
from pitch2board.agents.errors import SetupError
from pitch2board.game.agent import Feedback, Tutor
from pitch2board.game.referee.referee import Referee
from pitch2board.inputs import InputError
from pitch2board.journal.memories import checked_entries, unzip, zipped


class _Debriefing:
    """Lets the class ask the tutor only during `end`, so that no value can guide a move."""

    def __init__(self, tutor: Tutor) -> None:
        self._tutor, self.has_begun = tutor, False

    def feedback(self) -> Feedback:
        return self._after_play().feedback()

    def value_of(self, step: int, answer: object) -> float:
        return self._after_play().value_of(step, answer)

    def _after_play(self) -> Tutor:
        if not self.has_begun:
            raise InputError("feedback is given in the class's end(observation), and not before")
        return self._tutor


@contextmanager
def instance_with_memory(
    code: AgentCode, referee: Referee, calls_models: bool
) -> Iterator[Instance]:
    """Like `instance_of`, but the context has a memory, and a practice episode's is stored.

    If `end` raises and the caller goes on, the episode leaves the memory as it found it.
    """
    folder, ends = referee.transcripts.absolute() / "memory", list[ActResult | Exception]()
    debriefing = _Debriefing(referee.tutor) if referee.tutor else None

    def call(method: str, argument: Any) -> ActResult | Exception:
        if method == "start":
            argument = replace(argument, _folder=folder, _tutor=tutor)
        elif method == "end" and debriefing:
            debriefing.has_begun = True
        outcome: ActResult | Exception = instance.call(method, argument)
        ends.extend([outcome] if method == "end" else [])
        if debriefing:
            with _blaming(code):
                checked_entries(folder)
        return outcome

    shutil.rmtree(folder, ignore_errors=True)
    try:
        if referee.memory:
            unzip(referee.memory, folder)
        with instance_of(code, referee, calls_models) as instance:
            tutor = debriefing and instance.share(debriefing)
            yield instance._replace(call=call)
        # The instance is closed by now, and so its open files are flushed.
        for outcome in ends:
            if isinstance(outcome, Exception):
                shutil.rmtree(folder, ignore_errors=True)
                memory = referee.memory.read_bytes() if referee.memory else zipped(folder)
                referee.end_practice(memory, getattr(outcome, "summary", "") or str(outcome))
                return
            with _blaming(code):
                if not (code.has_end or folder.exists() or referee.memory):
                    raise InputError("went unused in a practice episode, so it cannot learn")
                memory = zipped(folder)
            referee.end_practice(memory, None)
            if not any(folder.glob("*")):
                referee.budget.warn(
                    f"{code.name} left context.memory empty after a practice episode. Nothing else "
                    "carries over: not its attributes, nor context.folder."
                )
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):  # it holds other files, or was never made
            folder.parent.rmdir()


@contextmanager
def _blaming(code: AgentCode) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise SetupError(f"the context.memory of {code.name} {error}") from None
