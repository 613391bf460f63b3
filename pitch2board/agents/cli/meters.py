"""Reading usage, the conversation's id and failures from what each CLI prints."""

import json
import re
from typing import Any

from pitch2board.journal.manifest import TOKEN_COUNTS, Usage, total_tokens
from pitch2board.vocabulary import Choice

Event = dict[str, Any]
_STATUS = re.compile(r"(?:^|status:? )([45]\d\d)\b")


class Meter:
    """Collects token usage, cost and errors from the output of one launch of an agent CLI.

    This base class reads JSON lines whose `usage` key holds the fields of `Usage`.
    """

    needs_session = False
    """Whether a conversation can be resumed only after the CLI has printed its id."""
    marker = "usage"
    """The key that a JSON line must have to be read as an event."""

    def __init__(self) -> None:
        self.calls: list[Usage] = []
        self.unlisted = Usage()
        """The tokens in the CLI's reported total that are not in any entry of `calls`."""
        self.own_cost: float | None = None
        """The whole launch's cost in dollars, if the CLI reports a figure that can be trusted."""
        self.session: str | None = None
        self.served_model: str | None = None
        self.error: str | None = None
        self.status: int | None = None
        self.misread: str | None = None
        """Why an event could not be parsed, as when a newer CLI changes its format; else None."""

    def read(self, line: str) -> None:
        try:
            event = json.loads(line)
        except ValueError:
            return  # not every line is an event
        try:
            if isinstance(event, dict) and self.marker in event:
                self._take(event)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            self.misread = f"{type(error).__name__}: {error}"

    def _take(self, event: Event) -> None:
        self.calls.append(call := Usage.model_validate(event["usage"]))
        if call.cost_usd is not None:
            self.own_cost = (self.own_cost or 0.0) + call.cost_usd

    def _fail(self, message: object) -> None:
        self.error, found = str(message), _STATUS.search(str(message))
        self.status = int(found[1]) if found else None


def beside_cache(fresh: int, read: int | None, written: int | None, output: int) -> Usage:
    """Build a `Usage` from counts whose input, `fresh`, excludes cache reads and writes."""
    return Usage(
        input_tokens=fresh + (read or 0) + (written or 0),
        cached_tokens=read or 0,
        cache_write_tokens=written or 0,
        output_tokens=output,
    )


class ClaudeCodeMeter(Meter):
    """Reads Claude Code's usage from its stream events, since a killed launch prints no totals."""

    needs_session, marker = True, "type"

    def _take(self, event: Event) -> None:
        if event["type"] == "stream_event":
            self._take_stream(event["event"])
        elif event.get("subtype") == "api_retry":
            self.error, self.status = str(event["error"]), event["error_status"]
        elif event["type"] == "assistant":
            self.session = event["session_id"]
        elif event["type"] == "result":
            if event["is_error"]:
                self._fail(event.get("result") or event.get("errors") or event["subtype"])
                self.status = event.get("api_error_status")
            self._take_totals(list(event["model_usage_since_last_result"].values()))

    def _take_stream(self, event: Event) -> None:
        if event["type"] == "message_start":
            self.served_model, counts = event["message"]["model"], event["message"]["usage"]
            cache = (counts.get(f"cache_{use}_input_tokens") for use in ("read", "creation"))
            self.calls.append(beside_cache(counts["input_tokens"], next(cache), next(cache), 0))
            self.error = self.status = None
        elif event["type"] == "message_delta":
            self.calls[-1].output_tokens = event["usage"]["output_tokens"]

    def _take_totals(self, models: list[Event]) -> None:
        """Record the launch's cost, and any tokens not seen in the stream, from its final totals.

        The totals include requests that are not streamed, such as those that compact the history.
        """
        names = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
        total = total_tokens(beside_cache(*(model[name] for name in names)) for model in models)
        streamed = total_tokens(self.calls)
        if total.input_tokens >= streamed.input_tokens:
            rest = {name: getattr(total, name) - getattr(streamed, name) for name in TOKEN_COUNTS}
            self.unlisted = Usage(**rest)
            # For a model that it does not know, Claude Code makes a price up.
            if all(model.get("costBasis") != "unknown" for model in models):
                self.own_cost = sum(model["costUSD"] for model in models)


class CodexMeter(Meter):
    needs_session, marker = True, "type"

    def _take(self, event: Event) -> None:
        if event["type"] == "thread.started":
            self.session = event["thread_id"]
        elif event["type"] == "turn.failed":
            self._fail(event["error"]["message"])
        elif event["type"] == "token_usage_record":
            self.served_model, counts = event["payload"]["model"], event["payload"]["usage"]
            call = Usage(
                input_tokens=counts["input_tokens"],
                cached_tokens=counts["cached_input_tokens"],
                cache_write_tokens=counts["cache_write_input_tokens"],
                output_tokens=counts["output_tokens"],
                reasoning_tokens=counts["reasoning_output_tokens"],
            )
            self.calls.append(call)


class PiMeter(Meter):
    marker = "type"

    def _take(self, event: Event) -> None:
        if event["type"] == "compaction_end":
            self._count(event["result"]["usage"])
        elif event["type"] == "message_end" and event["message"]["role"] == "assistant":
            message = event["message"]
            self._count(message["usage"])
            self.served_model = message.get("responseModel") or message["model"]
            self.error = self.status = None
            if message["stopReason"] == "error":
                self._fail(message["errorMessage"])

    def _count(self, counts: Event) -> None:
        call = beside_cache(*(counts[n] for n in ("input", "cacheRead", "cacheWrite", "output")))
        call.reasoning_tokens = counts.get("reasoning") or 0
        if call.input_tokens:
            self.calls.append(call)


class MeterName(Choice):
    PLAIN = "plain"
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    PI = "pi"

    def new_meter(self) -> Meter:
        return (Meter, ClaudeCodeMeter, CodexMeter, PiMeter)[self.code]()
