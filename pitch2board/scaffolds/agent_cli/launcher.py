"""One episode under an agent CLI: launch it, watch the game, and launch it again until the end."""

import time
from collections import deque
from collections.abc import Callable
from http import HTTPStatus
from typing import IO, Any

from pitch2board.journal.lines import Launch
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.agent_cli.meters import Meter
from pitch2board.scaffolds.agent_cli.process import Child
from pitch2board.scaffolds.agent_cli.program import Program
from pitch2board.scaffolds.agent_cli.workspace import Workspace
from pitch2board.scaffolds.errors import OutageError, SetupError, is_lasting
from pitch2board.scaffolds.provider import Provider
from pitch2board.scaffolds.tools import Tools
from pitch2board.settings.printable import single_line

FRUITLESS_LAUNCHES = 3  # in a row, before the episode is left unfinished
IDLE_CALLS = 40  # of tools or of the model, with no decision, before a launch is ended
_PAUSE_SECONDS = 10  # after a provider's failure, for each fruitless launch
_POLL_SECONDS = 0.2
_OMIT_WITHIN = 200  # characters

# The names for the templates, given the workspace and the conversation to resume, if any.
Values = Callable[[Workspace, str | None], dict[str, Any]]


class Launcher:
    """Progress is judged from the referee, since a CLI may exit with 0 whatever went wrong."""

    def __init__(
        self, program: Program, version: str, provider: Provider, referee: Referee, tools: Tools
    ) -> None:
        self._program, self._version, self._provider = program, version, provider
        self._referee, self._tools = referee, tools
        self._billed = 0.0  # what the supervisor has been told of the present launch

    def settle_lost_launches(self) -> None:
        """Count what was spent by a launch whose runner was killed."""
        recorded = {launch.transcript for launch in self._referee.launches}
        for path in sorted(self._referee.transcripts.glob("*.jsonl")):
            if path.name not in recorded:
                meter = self._meter()
                for line in path.read_text("utf-8", errors="replace").split("\n"):
                    meter.read(line)
                self._record(meter, path.name, played=True)

    def play(self, values: Values) -> None:
        referee, fruitless = self._referee, 0
        while not referee.done:
            referee.supervisor.checkpoint()
            decisions = len(referee.decisions)
            # A conversation that cannot be resumed, or is stuck, gets a fresh start at the last.
            meter = self._launch(values, afresh=fruitless == FRUITLESS_LAUNCHES - 1)
            fruitless = 0 if len(referee.decisions) > decisions else fruitless + 1
            if fruitless:
                self._judge(meter, fruitless)

    def clear_workspaces(self) -> None:
        for launch in self._referee.launches:
            Workspace.of(launch.transcript).remove()

    def _judge(self, meter: Meter, fruitless: int) -> None:
        name, error = self._program.command[0], self._referee.launches[-1].error
        said = f": {error}" if error else ""
        if is_lasting(meter.status) and not self._referee.decisions:
            raise SetupError(
                f"{name} could not use {self._provider.model}{said}; check the key, the model's "
                f"name, and that api_base speaks the wire format of {name}"
            )
        if not (self._tools.contacted or self._referee.decisions):
            raise SetupError(
                f"{name} never reached the game's MCP server{said}; check that the scaffold's "
                "file gives it {{ url }} and {{ token }}, and that it may connect to 127.0.0.1"
            )
        if fruitless == FRUITLESS_LAUNCHES:
            raise OutageError(f"{name} took no decision in {fruitless} launches{said}")
        if meter.error:
            self._referee.supervisor.pause(_PAUSE_SECONDS * fruitless)

    def _meter(self) -> Meter:
        self._billed = 0.0
        return self._program.usage.meter(self._referee.launches)

    def _launch(self, values_for: Values, afresh: bool) -> Meter:
        referee, program, meter = self._referee, self._program, self._meter()
        last = None if afresh or not referee.launches else referee.launches[-1]
        session = last.session if last and Workspace.of(last.transcript).exists() else None
        workspace = Workspace.of(last.transcript) if last and session else Workspace.new()
        meter.session = session
        values = values_for(workspace, session)
        program.write_files(values)
        command = program.arguments(session is not None, values)
        path = referee.transcripts / workspace.transcript(len(referee.launches))
        path.parent.mkdir(parents=True, exist_ok=True)
        remarks: deque[str] = deque(maxlen=3)
        child, calls, started = None, self._tools.calls, time.monotonic()
        try:
            with path.open("w", encoding="utf-8", buffering=1) as transcript:
                child = Child(
                    command,
                    workspace.work,
                    program.environment(values),
                    lambda line: self._hear(line, meter, transcript, remarks),
                )
                with child:
                    self._watch(child, meter)
        finally:
            status = child.exit_status if child else None
            if status and not meter.error and remarks:
                meter.error = " ".join(remarks)
            meter.usage.seconds = round(time.monotonic() - started, 3)
            self._record(meter, path.name, self._tools.calls > calls or bool(session), status)
        return meter

    def _hear(self, line: str, meter: Meter, transcript: IO[str], remarks: deque[str]) -> None:
        if any(mark in line[:_OMIT_WITHIN] for mark in self._program.omit):
            return
        line = self._provider.storable(line)
        meter.read(line)
        if not line.startswith("{"):
            remarks.append(line)
        try:
            transcript.write(line)
        except OSError as error:
            self._tools.failure = error

    def _watch(self, child: Child, meter: Meter) -> None:
        """Until it exits, hangs, or goes round in circles."""
        referee, tools = self._referee, self._tools
        decisions, calls, since = -1, 0, 0.0
        while not child.has_ended(_POLL_SECONDS) and tools.failure is None:
            self._bill(meter)
            referee.supervisor.checkpoint(paid=not referee.done)
            if len(referee.decisions) > decisions:
                decisions, since = len(referee.decisions), time.monotonic()
                calls = max(tools.calls, meter.calls)
            idle = max(tools.calls, meter.calls) - calls
            if idle > IDLE_CALLS or time.monotonic() - since > self._provider.settings.timeout:
                break
            if meter.status == HTTPStatus.UNAUTHORIZED:  # Claude Code would retry for minutes
                break
        if tools.failure:
            raise tools.failure

    def _bill(self, meter: Meter) -> float | None:
        """The user's price comes first, then the CLI's own figure, then litellm's list."""
        own = None if self._provider.settings.price else meter.usage.cost_usd
        cost = self._provider.cost_of(meter.usage) if own is None else own
        self._referee.supervisor.add(usd=(cost or 0.0) - self._billed)
        self._billed = cost or 0.0
        return cost

    def _record(
        self, meter: Meter, transcript: str, played: bool, exit_status: int | None = None
    ) -> None:
        session = meter.session
        if played and not meter.needs_session:
            session = Workspace.of(transcript).name
        launch = Launch(
            **dict(meter.usage) | {"cost_usd": self._bill(meter)},
            transcript=transcript,
            cli_version=self._version,
            session=session,
            calls=meter.calls,
            served_model=meter.served_model,
            exit_status=exit_status,
            error=single_line(meter.error)[-400:] if meter.error else None,
        )
        self._referee.record(launch)
