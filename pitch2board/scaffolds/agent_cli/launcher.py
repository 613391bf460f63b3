"""Playing one episode with an agent CLI: launch it, monitor it, and relaunch it until the end."""

import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from http import HTTPStatus
from pathlib import Path
from typing import Any

from pitch2board.journal.lines import Launch
from pitch2board.journal.usage import Usage
from pitch2board.parallel.pools import POLL_SECONDS
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.agent_cli.meters import Meter
from pitch2board.scaffolds.agent_cli.process import Child
from pitch2board.scaffolds.agent_cli.program import Program
from pitch2board.scaffolds.agent_cli.sandbox import Sandbox
from pitch2board.scaffolds.agent_cli.transcript import Transcript
from pitch2board.scaffolds.agent_cli.workspace import Workspace
from pitch2board.scaffolds.errors import OutageError, QuotaError, SetupError, is_lasting
from pitch2board.scaffolds.mcp.tools import Tools
from pitch2board.scaffolds.models.dialects import SPENT
from pitch2board.scaffolds.models.gateway import OVERFLOWED, Gateway
from pitch2board.scaffolds.models.provider import Provider

FRUITLESS_LAUNCHES = 3  # launches in a row with no decision, before the episode is left unfinished
IDLE_CALLS = 40  # the most tool calls, or model calls, with no decision before a launch is ended
_CLOSING_CALLS = 5  # replaces IDLE_CALLS once the episode is over
_PAUSE_SECONDS = 10  # the wait after a provider outage, per launch that took no decision
_DENIED = re.compile("Read-only|No such file|not found|No module named|ENOENT|EROFS|Cannot find")
_OUTAGE = re.compile("connect|timed? ?out|overloaded|network|demand|rate.limit", re.IGNORECASE)

# Returns the template variables, given the workspace and the id of any conversation to resume.
Values = Callable[[Workspace, str | None], dict[str, Any]]


class Launcher:
    """Launches an agent CLI as many times as it takes to finish one episode.

    Progress is judged by the referee's decisions, since a CLI may exit with 0 even after a failure.
    """

    def __init__(
        self,
        program: Program,
        version: str,
        provider: Provider,
        referee: Referee,
        tools: Tools,
        gateway: Gateway | None,
    ) -> None:
        """`gateway` is None unless the CLI calls the endpoint, where its calls are then billed."""
        self._gateway = gateway
        self._program, self._version, self._provider = program, version, provider
        self._referee, self._tools = referee, tools
        self._billed = 0.0  # dollars already reported to the supervisor for the current launch

    def play(self, values: Values, sandbox: Sandbox | None) -> None:
        referee, fruitless, afresh = self._referee, 0, False
        # Record launches that a crash left out. The supervisor has already counted their cost.
        for lost in Transcript.unrecorded(
            referee.transcripts, referee.launches, self._program, self._provider
        ):
            self._record(lost.as_launch(self._version, played=True))
        while not referee.done:
            referee.supervisor.ensure_running()
            decisions = len(referee.decisions)
            meter = self._launch(values, sandbox, None if afresh else self._to_resume())
            fruitless = 0 if len(referee.decisions) > decisions else fruitless + 1
            if fruitless:
                self._judge(meter, fruitless, is_sandboxed=sandbox is not None)
            elif referee.launches[-1].cost_usd is None:
                self._refuse_if_capped()
            # The last attempt starts a new conversation, unless the cause was an outage.
            outage = _met_outage(meter.status, referee.launches[-1].error)
            afresh = fruitless == FRUITLESS_LAUNCHES - 1 and not outage

    def clear_workspaces(self) -> None:
        for launch in self._referee.launches:
            Workspace.of(launch.transcript).remove()

    def _to_resume(self) -> Launch | None:
        """Return the launch whose conversation should be resumed, or None to start a new one.

        It is the last launch that took a decision or, if none did, the latest. It must have a
        conversation id, and its workspace must still exist.
        """
        launches = self._referee.launches
        fruitful = [launch for launch in launches if launch.step == launches[-1].step > 0]
        for launch in fruitful[:1] or launches[-1:]:
            if launch.session and Workspace.of(launch.transcript).exists():
                return launch
        return None

    def _judge(self, meter: Meter, fruitless: int, is_sandboxed: bool) -> None:
        name, error = Path(str(self._program.command[0])).name, self._referee.launches[-1].error
        said, begun = f": {error}" if error else "", bool(self._referee.decisions)
        if SPENT.search(said) or meter.status == HTTPStatus.PAYMENT_REQUIRED:
            raise QuotaError(f"{self._provider.model} has no quota or credit left{said}")
        # Later on, a bad request may only mean that the conversation has grown too long.
        if is_lasting(meter.status) and not (begun and meter.status == HTTPStatus.BAD_REQUEST):
            raise SetupError(
                f"{name} could not use {self._provider.model}{said}; check the key, the model's "
                f"name, and that api_base speaks the wire format of {name}"
            )
        if is_sandboxed and _DENIED.search(said):
            said += (
                ". In its sandbox, it can write only to its home and working folder, cannot "
                "import pitch2board, and needs `paths` under [cli] to read beyond its own folder"
            )
            if not (self._tools.contacted or begun):
                raise SetupError(f"{name} could not start{said}")
        if not (self._tools.contacted or begun):
            raise SetupError(
                f"{name} never reached the game's MCP server{said}; check that the scaffold's "
                "file gives it {{ url }} and {{ token }}, and that it may connect to 127.0.0.1"
            )
        if fruitless == FRUITLESS_LAUNCHES:
            raise OutageError(f"{name} took no decision in {fruitless} launches{said}")
        if _met_outage(meter.status, error):
            self._referee.supervisor.pause(_PAUSE_SECONDS * fruitless)

    def _refuse_if_capped(self) -> None:
        if self._referee.supervisor.read().max_cost is not None:
            name = self._program.command[0]
            raise SetupError(f"{name} reports no usage, so --max-cost cannot be enforced")

    def _launch(self, values_for: Values, sandbox: Sandbox | None, earlier: Launch | None) -> Meter:
        referee, program = self._referee, self._program
        workspace = Workspace.of(earlier.transcript) if earlier else Workspace.new()
        values = values_for(workspace, earlier.session if earlier else None)
        program.write_files(values, sandbox)
        command, env = program.arguments(earlier is not None, values), program.environment(values)
        path = referee.transcripts / workspace.transcript(len(referee.launches))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        transcript = Transcript(path, program, self._provider)
        transcript.secrets = self._gateway.secrets if self._gateway else {}
        transcript.meter.session = earlier.session if earlier else None
        self._billed, calls, started = 0.0, self._tools.calls, time.monotonic()
        with ExitStack() as stack:
            descriptors: list[int] = []
            if sandbox:
                command, descriptors = stack.enter_context(sandbox.around(command, workspace.root))
            child = Child(command, workspace.work, env, transcript.hear, descriptors)
            try:
                with child:
                    self._watch(child, transcript)
            finally:
                self._bill(transcript)
                played, seconds = self._tools.calls > calls, time.monotonic() - started
                launch = transcript.as_launch(self._version, played, seconds, child.exit_status)
                asked = values["request"].stated.items()
                launch.sent = {name: x for name, x in asked if program.passes_on(name)} or None
                self._record(launch)
        if self._gateway and not referee.done:
            self._gateway.settle()
            self._forfeit_if_over_limit()
            if self._gateway.overflow():
                with self._tools.lock:
                    referee.forfeit(OVERFLOWED)
        return transcript.meter

    def _record(self, launch: Launch) -> None:
        if self._gateway:  # its calls are in the journal already, whatever usage it printed
            free = dict(Usage(cost_usd=0.0)) | {"calls": 0, "served_model": None}
            launch = launch.model_copy(update=free)
        with self._tools.lock:
            self._referee.record(launch)

    def _forfeit_if_over_limit(self) -> None:
        if self._gateway and self._gateway.is_over_limit:
            with self._tools.lock:
                if self._gateway.is_over_limit and not self._referee.done:
                    self._referee.forfeit(self._gateway.over_limit_reason)

    def _watch(self, child: Child, transcript: Transcript) -> None:
        """Bill the running CLI's usage until it exits, times out, or makes too many idle calls."""
        referee, tools, meter = self._referee, self._tools, transcript.meter
        decisions, calls_then, since = -1, (0, 0), 0.0
        while not (child.has_ended(POLL_SECONDS) or tools.failure or transcript.failure):
            self._bill(transcript)
            referee.supervisor.ensure_running(paid=not referee.done)
            if self._gateway and self._gateway.failure:
                break
            if referee.spec.seats and tools.lock.locked():  # its `act` is waiting for other seats
                since = time.monotonic()
                continue
            self._forfeit_if_over_limit()
            calls = (tools.calls, 0 if self._gateway else len(meter.calls))
            if len(referee.decisions) > decisions:
                decisions, calls_then, since = len(referee.decisions), calls, time.monotonic()
            idle = max(now - then for now, then in zip(calls, calls_then, strict=True))
            if (
                idle > (_CLOSING_CALLS if referee.done else IDLE_CALLS)
                or time.monotonic() - since > self._provider.settings.timeout
                or meter.status == HTTPStatus.UNAUTHORIZED  # Claude Code would retry for minutes
            ):
                break
        if failure := tools.failure or transcript.failure:
            raise failure

    def _bill(self, transcript: Transcript) -> None:
        if self._gateway:
            return
        transcript.hear_usage_log()
        if fault := transcript.meter.misread:
            self._referee.supervisor.warn(
                f"{self._program.command[0]} printed an event of an unknown shape ({fault:.200}), "
                "so its tokens and cost may be too low."
            )
        cost = transcript.cost() or 0.0
        self._referee.supervisor.add(usd=cost - self._billed)
        self._billed = cost


def _met_outage(status: int | None, error: str | None) -> bool:
    return not is_lasting(status) if status else bool(_OUTAGE.search(error or ""))
