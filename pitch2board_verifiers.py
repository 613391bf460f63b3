"""verifiers finds an environment only by the name of a top-level module."""

from pitch2board.adapters.verifiers import ClubEnv, ClubHarness, ClubTaskset

__all__ = ["ClubEnv", "ClubHarness", "ClubTaskset"]
