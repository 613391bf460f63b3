"""What a model's reply comes to. Every front, reward and check reads a reply through here."""

from collections.abc import Sequence

from pitch2board.game.actions import Action
from pitch2board.journal.lines import Call
from pitch2board.text.memory import Memory
from pitch2board.text.replies import UnreadableError, read_reply


def action_in(call: Call, model: type[Action], memory: Memory | None) -> Action:
    """Return the action that a reply gives, or raise `UnreadableError` with the reason.

    A reply that was stopped early gives none, even if it holds one: the model had not finished.
    """
    if call.tool_calls and not call.reply.strip():
        raise UnreadableError("the reply is a tool call, but there are no tools; write the action")
    action = read_reply(memory.take_notebook(call.reply)[0] if memory else call.reply, model)
    if call.shortfall:
        raise UnreadableError(call.shortfall)
    return action


def refuse_if_unfinished(answer: str | None, calls: Sequence[Call]) -> None:
    """Raise `UnreadableError` if a scaffold's `answer` only passes on an unfinished reply."""
    for call in reversed(calls) if answer is not None else ():
        if call.reply.strip() == (answer or "").strip():
            if call.shortfall:
                raise UnreadableError(call.shortfall)
            break


def notebook_in(calls: Sequence[Call], memory: Memory | None) -> str | None:
    """Return the last notebook that one decision's replies wrote, or None if they wrote none."""
    written = (memory.take_notebook(call.reply)[1] for call in reversed(calls) if memory)
    return next((notebook for notebook in written if notebook is not None), None)
