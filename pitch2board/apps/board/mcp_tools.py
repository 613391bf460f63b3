"""The MCP tools through which any MCP client can play a leaderboard's episodes."""

import json
from collections.abc import Mapping
from typing import Any

from pitch2board.agents.mcp_tools import ACT_PARAMETERS, DESCRIPTIONS, Answer, GameTools
from pitch2board.agents.scaffolds import load_scaffold
from pitch2board.apps.board.attempts import Attempt, attempt_for, attempts_of
from pitch2board.apps.board.folder import Board, Invitation
from pitch2board.apps.board.refereeing import Allowance, LiveGames, check_in_time
from pitch2board.apps.board.wire import AgentDescription, Application
from pitch2board.inputs import InputError, unknown, validated
from pitch2board.serving import new_token
from pitch2board.sim.spec import fingerprint
from pitch2board.vocabulary import ObservationFormat

_EPISODE = {
    "episode": {"description": "The episode's number, from 0. By default, the first unfinished."}
}
_START = {
    "name": {"type": "string", "description": "The agent's name on the board."},
    "attempt": {"description": "The attempt's number, from 1. By default, the latest."},
}
_Arguments = Mapping[str, Any]
_FINGERPRINT = fingerprint("mcp")
# Each tool's description and parameters.
TOOLS: dict[str, tuple[str, dict[str, Any]]] = {
    "start": (
        "Start the first attempt, or go on with the latest. To spend another, give its number.",
        _START,
    ),
    "briefing": (f"{DESCRIPTIONS['briefing']} It may differ between episodes.", _EPISODE),
    "observe": (DESCRIPTIONS["observe"], _EPISODE),
    "act": (DESCRIPTIONS["act"], ACT_PARAMETERS | _EPISODE),
    "score": ("How far the attempt has come and, once it has ended, its salt.", {}),
}


class BoardTools:
    def __init__(self, board: Board, games: LiveGames) -> None:
        self._board, self._games = board, games
        self._templates = load_scaffold("stateless", board.edition).templates
        self._next: dict[str, int] = {}  # each attempt's first unfinished episode, once it is known

    def call(
        self, invitation: Invitation, allowance: Allowance, name: str, given: _Arguments
    ) -> Answer:
        try:
            if name not in TOOLS:
                raise unknown("tool", name, TOOLS)
            if name == "start":
                return Answer(self._progress(self._start(invitation, given)))
            if not (attempts := attempts_of(self._board, invitation)):
                raise InputError("no attempt has begun; call start")
            if (attempt := attempts[-1]).record.agent.fingerprint != _FINGERPRINT:
                raise InputError("this invitation's attempts are played with p2b evaluate")
            number = given.get("episode", self._next_in(attempt))
            if name == "score" or number is None:
                return Answer(self._progress(attempt))
            if not str(number).isdecimal() or len(str(number)) > 9:
                raise InputError(f"an episode is a number from 0, not {number!r:.20}")
            return self._play(attempt, int(number), allowance, name, given)
        except InputError as error:
            return Answer(str(error), True)

    def _start(self, invitation: Invitation, given: _Arguments) -> Attempt:
        earlier = attempts_of(self._board, invitation)
        label = given.get("name") or (earlier[0].card.label if earlier else "mcp")
        agent = validated(AgentDescription, {"label": label, "fingerprint": _FINGERPRINT})
        keys = [x.record.key for x in earlier if x.record.agent.fingerprint == _FINGERPRINT]
        by_number = {str(n): key for n, key in enumerate([*keys, new_token()], 1)}
        if (number := str(given.get("attempt") or len(keys) or 1)) not in by_number:
            raise unknown("attempt", number, by_number)
        asked = Application(key=by_number[number], edition=self._board.edition.name, agent=agent)
        return attempt_for(self._board, invitation, asked)

    def _play(
        self, attempt: Attempt, number: int, allowance: Allowance, name: str, given: _Arguments
    ) -> Answer:
        if name == "act":
            check_in_time(attempt)
        with self._games.opened(attempt, number, allowance) as referee:
            tools = GameTools(referee, self._templates, ObservationFormat.TEXT, ends_journal=True)
            answer = tools.call(name, {k: v for k, v in given.items() if k != "episode"})
            if tools.failure:
                raise tools.failure
            referee.end_if_done()
        if referee.done and name != "briefing":
            self._next.pop(attempt.id, None)
            attempt.end_if_played()
            return answer._replace(text=f"{answer.text}\n\n{self._progress(attempt)}")
        return answer

    def _next_in(self, attempt: Attempt) -> int | None:
        if attempt.id not in self._next and (number := attempt.first_unfinished()) is not None:
            self._next[attempt.id] = number
        return None if attempt.has_ended else self._next.get(attempt.id)

    def _progress(self, attempt: Attempt) -> str:
        attempt.end_if_played()
        status = json.dumps(attempt.status().model_dump())
        if (number := self._next_in(attempt)) is None:
            return f"The attempt is over, and the board lists it shortly. {status}"
        last = len(attempt.episodes) - 1
        return f"Next is episode {number} (of 0 to {last}). Call briefing, then observe. {status}"
