import time
from functools import partial
from types import SimpleNamespace

import pytest

from tests.agents import short_seasons


@pytest.fixture
def ask_only(monkeypatch):
    return partial(short_seasons.ask_only, patch=monkeypatch.setattr)


@pytest.fixture
def clock(monkeypatch):
    """The clock of a CLI's launcher. Each reading skips an hour while `clock.is_racing()`."""

    def monotonic():
        clock.hours_skipped += bool(clock.is_racing())
        return time.monotonic() + 3600 * clock.hours_skipped

    clock = SimpleNamespace(monotonic=monotonic, is_racing=lambda: False, hours_skipped=0)
    monkeypatch.setattr("pitch2board.agents.cli.launcher.time", clock)
    return clock
