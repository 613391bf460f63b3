"""Playing one episode with an agent CLI: its folders, each launch and relaunch, and its output."""

import os
import re
import shutil
import tempfile
import threading
import time
import uuid
from collections import deque
from concurrent.futures import Future
from contextlib import ExitStack, closing
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pitch2board.agents.cli.meters import Meter, MeterName
from pitch2board.agents.cli.process import Child
from pitch2board.agents.cli.sandbox import Sandbox
from pitch2board.agents.errors import OutageError, QuotaError, SetupError, is_lasting
from pitch2board.agents.keys import without
from pitch2board.agents.mcp_tools import GameTools
from pitch2board.agents.models.gateway import OVERFLOWED, Gateway
from pitch2board.agents.models.responses import SPENT
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import fill
from pitch2board.journal.lines import Launch
from pitch2board.journal.manifest import Usage, total_tokens
from pitch2board.output import single_line
from pitch2board.workers import POLL_SECONDS

if TYPE_CHECKING:
    from pitch2board.agents.cli.driver import CliDriver

FRUITLESS_LAUNCHES = 3  # launches in a row with no decision, before the episode is left unfinished
_IDLE_CALLS = 40  # the most tool or model calls with no decision, before a launch is ended
_CLOSING_CALLS = 5  # replaces _IDLE_CALLS once the launch may take no more decisions
_PAUSE_SECONDS = 10  # the wait after a provider outage, per launch that took no decision
_DENIED = re.compile("Read-only|No such file|not found|No module named|ENOENT|EROFS|Cannot find")
_OUTAGE = re.compile("connect|timed? ?out|overloaded|network|demand|rate.limit", re.IGNORECASE)
_LINE_START = 200  # how many leading characters are searched to tell a line's kind


class _Workspace:
    """The temporary home and working folders of one of the CLI's conversations."""

    def __init__(self, transcript: str | None) -> None:
        """Find the folders by the id in a transcript's file name or, given None, create them."""
        own = uuid.UUID(Path(transcript).stem.partition("_")[2]) if transcript else uuid.uuid4()
        self.name = str(own)  # also the conversation's id, for a CLI that lets us choose one
        self.root = Path(tempfile.gettempdir()).resolve() / f"club-{self.name}"
        self.home, self.work = self.root / "home", self.root / "work"
        if not transcript:
            self.root.mkdir(mode=0o700)
            self.home.mkdir()
            self.work.mkdir()

    def exists(self) -> bool:
        return self.work.is_dir() and self.root.lstat().st_uid == os.getuid()


class Transcript:
    """The saved output of one run of an agent CLI, with secrets hidden, and its token usage."""

    def __init__(self, path: Path, driver: "CliDriver") -> None:
        self.path, self.meter = path, driver.program.usage.new_meter()
        self.workspace = _Workspace(path.name)
        self.remarks: deque[str] = deque(maxlen=3)
        """The CLI's last three output lines that were not JSON events, for error messages."""
        self.failure: OSError | None = None
        self.secrets: dict[str, str] = {}
        self._program, self._provider = driver.program, driver.provider
        self._version, self._lock = driver.version or "", threading.Lock()
        self._offsets = {log: log.stat().st_size for log in self._logs()}

    @classmethod
    def unrecorded(cls, folder: Path, launches: list[Launch], driver: "CliDriver") -> list[Self]:
        """Load the transcripts in `folder` that are missing from the journal's `launches`.

        Such a transcript is left when the runner is killed during a launch.
        """
        recorded = {launch.transcript for launch in launches}
        paths = (path for path in sorted(folder.glob("[0-9]*.jsonl")) if path.name not in recorded)
        found = [cls(path, driver) for path in paths]
        for transcript in found:
            for line in transcript.path.read_text("utf-8", errors="replace").split("\n"):
                transcript.meter.read(line)
        return found

    def hear(self, line: str) -> None:
        if any(mark in line[:_LINE_START] for mark in self._program.omit):
            return
        line = without(self.secrets, line.rstrip("\n"))
        # An event is read again for its usage, which a placeholder such as `assistant` would spoil.
        line = self._provider.storable(line, in_play=self._program.usage is not MeterName.PLAIN)
        with self._lock:
            self.meter.read(line)
            if not line.startswith("{"):
                self.remarks.append(line)
            try:
                with self.path.open("a", encoding="utf-8") as file:
                    file.write(line + "\n")
            except OSError as error:
                self.failure = error

    def hear_usage_log(self) -> None:
        for log in self._logs():
            with log.open("rb") as file:
                file.seek(self._offsets.setdefault(log, 0))
                *lines, _unfinished = file.read().split(b"\n")
            for line in lines:
                self._offsets[log] += len(line) + 1
                if b"usage" in line[:_LINE_START]:
                    self.hear(line.decode(errors="replace"))

    def _logs(self) -> list[Path]:
        pattern = self._program.usage_log
        return sorted(self.workspace.home.glob(pattern)) if pattern else []

    def cost(self) -> float | None:
        """Return the launch's cost so far in dollars, or None if no price is known.

        The user's price is preferred, then the CLI's own figure, then litellm's price list.
        """
        meter, provider = self.meter, self._provider
        if meter.own_cost is not None and not provider.settings.price:
            return meter.own_cost
        if meter.calls and not provider.is_priced:
            return None
        return sum(provider.cost_of(call) or 0.0 for call in [*meter.calls, meter.unlisted])

    def as_launch(self, played: bool, seconds: float = 0, exit_status: int | None = None) -> Launch:
        meter, usage = self.meter, total_tokens([*self.meter.calls, self.meter.unlisted])
        usage.cost_usd = None if played and not usage.input_tokens else self.cost()
        usage.seconds = round(seconds, 3)
        error = meter.error or (" ".join(self.remarks) if exit_status else "")
        named_by_us = self.workspace.name if played and not meter.needs_session else None
        return Launch(
            **dict(usage),
            endpoint=self._provider.endpoint,
            transcript=self.path.name,
            cli_version=self._version,
            session=meter.session or named_by_us,
            calls=len(meter.calls),
            served_model=meter.served_model,
            exit_status=exit_status,
            error=single_line(self._provider.storable(error))[-400:] or None,
        )


class Launcher:
    """Launches an agent CLI as many times as it takes to finish one episode.

    Progress is judged by the referee's decisions, since a CLI may exit with 0 even after a failure.
    """

    def __init__(self, driver: "CliDriver", referee: Referee) -> None:
        self._driver, self._referee = driver, referee
        self._program, self._provider = driver.program, driver.provider
        self._tools = GameTools(referee, driver.scaffold.templates, driver.observation_format)
        # In an arena `act` holds the tools' lock until its next turn, and calls go on meanwhile.
        lock = None if referee.spec.seats else self._tools.lock
        self._gateway = Gateway(driver.models, referee, driver.program.max_calls, lock)
        self._uses_endpoint = driver.uses_endpoint  # if not, the gateway stays idle
        self._billed = 0.0  # dollars already reported to the budget for the current launch

    def play(self) -> None:
        # The servers take over a second to import, which no other scaffold should pay.
        from pitch2board.agents.mcp_server import serving_http
        from pitch2board.agents.models.endpoint import endpoint_to
        from pitch2board.serving import new_token

        ready: Future[GameTools] = Future()
        ready.set_result(self._tools)
        with ExitStack() as stack:
            stack.callback(self._clear_workspaces)
            stack.enter_context(closing(self._gateway))
            urls, servers = [], {"token": new_token()}
            if self._uses_endpoint:
                endpoint = stack.enter_context(endpoint_to(self._gateway))
                servers |= {"endpoint": endpoint.base_url, "endpoint_key": endpoint.api_key}
                urls.append(endpoint.base_url)
            servers["url"] = stack.enter_context(serving_http(ready, servers["token"]))
            run = self._referee.transcripts.resolve().parents[1]
            self._launch_until_done(servers, self._driver.sandbox(run, [servers["url"], *urls]))

    def _launch_until_done(self, servers: dict[str, str], sandbox: Sandbox | None) -> None:
        referee, fruitless, afresh = self._referee, 0, False
        # Record launches that a crash left out. The budget has already counted their cost.
        for lost in Transcript.unrecorded(referee.transcripts, referee.launches, self._driver):
            self._record(lost.as_launch(played=True))
        while not referee.done:
            referee.budget.ensure_running()
            decisions = len(referee.decisions)
            if not self._program.continuity:
                self._tools.only_step, afresh = decisions, True
            meter = self._launch(servers, sandbox, None if afresh else self._to_resume())
            last = referee.launches[-1]
            if not self._program.continuity:
                shutil.rmtree(_Workspace(last.transcript).root, ignore_errors=True)
            fruitless = 0 if len(referee.decisions) > decisions else fruitless + 1
            if fruitless:
                self._judge(meter, fruitless, is_sandboxed=sandbox is not None)
            elif last.cost_usd is None and referee.budget.read().max_cost is not None:
                name = self._program.command[0]
                raise SetupError(f"{name} reports no usage, so --max-cost cannot be enforced")
            # The last attempt starts a new conversation, unless the cause was an outage.
            outage = _met_outage(meter.status, last.error)
            afresh = fruitless == FRUITLESS_LAUNCHES - 1 and not outage

    def _clear_workspaces(self) -> None:
        if self._referee.done or not self._referee.decisions:  # or else a resume will need them
            for launch in self._referee.launches:
                shutil.rmtree(_Workspace(launch.transcript).root, ignore_errors=True)

    def _to_resume(self) -> Launch | None:
        """Return the earlier run of the CLI whose conversation to resume, or None for a new one.

        It is the last run that made a game decision or, if none did, the latest. It must have a
        conversation id, and its temporary folders must still exist.
        """
        launches = self._referee.launches
        fruitful = [launch for launch in launches if launch.step == launches[-1].step > 0]
        for launch in fruitful[:1] or launches[-1:]:
            if launch.session and _Workspace(launch.transcript).exists():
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
            self._referee.budget.pause(_PAUSE_SECONDS * fruitless)

    def _dollars_left(self) -> str:
        """Return the dollar amount to pass as the CLI's own spending limit, or "" for no limit.

        It is "" if the run has no cap, or if the user gave a price, since the CLI uses its own
        prices.
        """
        spending = self._referee.budget.read()
        if spending.max_cost is None or self._provider.settings.price:
            return ""
        # Claude Code's running total includes the earlier launches of a resumed conversation.
        already = sum(launch.cost_usd or 0.0 for launch in self._referee.launches)
        already *= self._program.continuity
        return f"{max(spending.max_cost - spending.counted_usd, 0.01) + already:.2f}"

    def _launch(
        self, servers: dict[str, str], sandbox: Sandbox | None, earlier: Launch | None
    ) -> Meter:
        referee, program, driver = self._referee, self._program, self._driver
        driver.check_unchanged()
        workspace = _Workspace(earlier.transcript if earlier else None)
        prompt = driver.scaffold.templates["resume" if earlier else "prompt"]
        values: dict[str, Any] = {
            **driver.model_values(),
            **servers,
            "prompt": fill(prompt, briefing=self._tools.briefing),
            "session": earlier.session if earlier else workspace.name,
            "budget": self._dollars_left(),
            "home": str(workspace.home),
            "here": str(driver.scaffold.folder),
        }
        program.write_files(values, sandbox)
        command, env = program.arguments(earlier is not None, values), program.environment(values)
        # After a crash, only this name records the launch's workspace.
        path = referee.transcripts / f"{len(referee.launches):04}_{workspace.name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        transcript = Transcript(path, driver)
        transcript.secrets = self._gateway.secrets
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
                launch = transcript.as_launch(played, seconds, child.exit_status)
                asked = values["request"].stated.items()
                launch.sent = {name: x for name, x in asked if program.passes_on(name)} or None
                self._record(launch)
        if not referee.done:
            self._gateway.settle()
            self._forfeit_if_over_limit()
            if self._gateway.overflow():
                with self._tools.lock:
                    referee.forfeit(OVERFLOWED)
        return transcript.meter

    def _record(self, launch: Launch) -> None:
        if self._uses_endpoint:  # its calls are in the journal already, whatever usage it printed
            free = dict(Usage(cost_usd=0.0)) | {"calls": 0, "served_model": None}
            launch = launch.model_copy(update=free)
        with self._tools.lock:
            self._referee.record(launch)

    def _forfeit_if_over_limit(self) -> None:
        if self._gateway.is_over_limit:
            with self._tools.lock:
                if self._gateway.is_over_limit and not self._referee.done:
                    self._referee.forfeit(self._gateway.over_limit_reason)

    def _watch(self, child: Child, transcript: Transcript) -> None:
        """Track the CLI's spending until it exits, times out, or keeps calling without deciding."""
        referee, tools, meter = self._referee, self._tools, transcript.meter
        decisions, calls_then, since = -1, (0, 0), 0.0
        while not (child.has_ended(POLL_SECONDS) or tools.failure or transcript.failure):
            self._bill(transcript)
            referee.budget.ensure_running(paid=not referee.done)
            if self._gateway.failure:
                break
            if referee.spec.seats and tools.lock.locked():  # its `act` is waiting for other seats
                since = time.monotonic()
                continue
            if self._uses_endpoint and tools.is_spent and not referee.done:
                break  # its further calls would count against the next decision's limit
            self._forfeit_if_over_limit()
            calls = (tools.calls, 0 if self._uses_endpoint else len(meter.calls))
            if len(referee.decisions) > decisions:
                decisions, calls_then, since = len(referee.decisions), calls, time.monotonic()
            idle = max(now - then for now, then in zip(calls, calls_then, strict=True))
            if (
                idle > (_CLOSING_CALLS if tools.is_spent else _IDLE_CALLS)
                or time.monotonic() - since > self._provider.settings.timeout
                or meter.status == HTTPStatus.UNAUTHORIZED  # Claude Code would retry for minutes
            ):
                break
        if failure := tools.failure or transcript.failure:
            raise failure

    def _bill(self, transcript: Transcript) -> None:
        if self._uses_endpoint:
            return
        transcript.hear_usage_log()
        if fault := transcript.meter.misread:
            self._referee.budget.warn(
                f"{self._program.command[0]} printed an event of an unknown shape ({fault:.200}), "
                "so its tokens and cost may be too low."
            )
        cost = transcript.cost() or 0.0
        self._referee.budget.add(usd=cost - self._billed)
        self._billed = cost


def _met_outage(status: int | None, error: str | None) -> bool:
    return not is_lasting(status) if status else bool(_OUTAGE.search(error or ""))
