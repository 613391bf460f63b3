"""The notebook and recent decisions that the `memory` scaffold shows at each decision.

Both are read from the journal, so the scaffold keeps no other state.
"""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any

from pitch2board.basics.files import Written
from pitch2board.journal.lines import Decision
from pitch2board.settings.spec import whole_number
from pitch2board.text.replies import without_thinking

_OPENING = re.compile("<notebook>", re.IGNORECASE)
_CLOSING = re.compile("</notebook>", re.IGNORECASE)


class Memory(Written):
    notebook_characters: Annotated[int, whole_number("notebook_characters", 0, 100_000)] = 2000
    recent_decisions: Annotated[int, whole_number("recent_decisions", 0, 1000)] = 8

    def recalled(self, decisions: Sequence[Decision]) -> dict[str, Any]:
        """Return the turn template's variables: the latest notebook and the recent decisions."""
        notebook = next((d.notebook for d in reversed(decisions) if d.notebook is not None), "")
        recent = [
            {
                "date": past.date,
                "kind": past.kind.value,
                "action": json.dumps(past.action) if past.action else "(unreadable)",
                "result": past.result,
            }
            for past in decisions[max(len(decisions) - self.recent_decisions, 0) :]
        ]
        full = len(notebook) == self.notebook_characters > 0
        return {"notebook": notebook, "notebook_full": full, "recent": recent}

    def take_notebook(self, reply: str) -> tuple[str, str | None]:
        """Return the reply without its notebook blocks, and the last notebook's text or None.

        The blocks are removed because they may quote actions.
        """
        rest, *blocks = _OPENING.split(without_thinking(reply))
        notebook = None
        for block in blocks:
            *inside, after = _CLOSING.split(block, maxsplit=1)
            if inside:
                rest += after
                notebook = inside[0].strip()[: self.notebook_characters]
        return rest, notebook
