"""Reading usage, the conversation's id and failures from what each CLI prints."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pitch2board.journal.lines import Launch, Usage
from pitch2board.settings.vocabulary import Choice

Event = dict[str, Any]
_COUNTS = [name for name in Usage.model_fields if name.endswith("_tokens")]
_STATUS = re.compile(r"(?:^|status:? )([45]\d\d)\b")


class Meter:
    """For one launch. It reads JSON lines that have a `usage` with the fields of `Usage`."""

    counts_each_call = True
    needs_session = False
    """A conversation can be resumed only once the CLI has named it."""

    def __init__(self, earlier: Sequence[Launch] = ()) -> None:
        self.usage, self.calls, self._earlier = Usage(), 0, earlier
        self.session: str | None = None
        self.served_model: str | None = None
        self.error: str | None = None
        self.status: int | None = None

    def read(self, line: str) -> None:
        # Not every line is an event, and a later version's may have another shape.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            self._take(json.loads(line))

    def _take(self, event: Event) -> None:
        usage = Usage.model_validate(event["usage"])
        self._add(**usage.model_dump(include=set(_COUNTS)))
        if usage.cost_usd is not None:
            self.usage.cost_usd = (self.usage.cost_usd or 0.0) + usage.cost_usd
        self.calls += 1

    def _add(self, **counts: int | None) -> None:
        for name, count in counts.items():
            setattr(self.usage, name, getattr(self.usage, name) + (count or 0))

    def _fail(self, message: object) -> None:
        self.error, found = str(message), _STATUS.search(str(message))
        self.status = int(found[1]) if found else None


class ClaudeCodeMeter(Meter):
    """Counts come from the stream of each reply, since a killed launch prints no result."""

    needs_session = True
    _streamed = 0  # output tokens of the present reply, so far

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
            read = counts.get("cache_read_input_tokens") or 0
            written = counts.get("cache_creation_input_tokens") or 0
            sent = counts["input_tokens"] + read + written
            self._add(input_tokens=sent, cached_tokens=read, cache_write_tokens=written)
            self.calls, self._streamed = self.calls + 1, 0
            self.error = self.status = None
        elif event["type"] == "message_delta":
            self._add(output_tokens=event["usage"]["output_tokens"] - self._streamed)
            self._streamed = event["usage"]["output_tokens"]

    def _take_totals(self, models: list[Event]) -> None:
        """They include requests that are not streamed, such as those that compact the history."""
        read = sum(model["cacheReadInputTokens"] for model in models)
        written = sum(model["cacheCreationInputTokens"] for model in models)
        sent = sum(model["inputTokens"] for model in models) + read + written
        if sent >= self.usage.input_tokens:
            # For a model that it does not know, Claude Code makes a price up.
            priced = all(model.get("costBasis") != "unknown" for model in models)
            self.usage = Usage(
                input_tokens=sent,
                cached_tokens=read,
                cache_write_tokens=written,
                output_tokens=sum(model["outputTokens"] for model in models),
                cost_usd=sum(model["costUSD"] for model in models) if priced else None,
            )


class CodexMeter(Meter):
    """Codex counts only when it stops, and then for the whole conversation so far."""

    counts_each_call = False
    needs_session = True

    def _take(self, event: Event) -> None:
        if event["type"] == "thread.started":
            self.session = event["thread_id"]
        elif event["type"] == "item.completed":
            self.calls += event["item"]["type"] in ("mcp_tool_call", "agent_message")
        elif event["type"] == "turn.failed":
            self._fail(event["error"]["message"])
        elif event["type"] == "turn.completed":
            counts = event["usage"]
            self.usage = Usage(
                input_tokens=counts["input_tokens"],
                cached_tokens=counts["cached_input_tokens"],
                output_tokens=counts["output_tokens"],
                reasoning_tokens=counts["reasoning_output_tokens"],
            )
            for launch in self._earlier:
                if launch.session == self.session:
                    self._add(**{name: -getattr(launch, name) for name in _COUNTS})


class PiMeter(Meter):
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
        self._add(
            input_tokens=counts["input"] + counts["cacheRead"] + counts["cacheWrite"],
            cached_tokens=counts["cacheRead"],
            cache_write_tokens=counts["cacheWrite"],
            output_tokens=counts["output"],
            reasoning_tokens=counts.get("reasoning"),
        )
        self.calls += counts["totalTokens"] > 0


class MeterName(Choice):
    PLAIN = "plain"
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    PI = "pi"

    @property
    def meter(self) -> type[Meter]:
        return (Meter, ClaudeCodeMeter, CodexMeter, PiMeter)[self.code]
