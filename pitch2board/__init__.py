"""A deterministic football-management benchmark for long-horizon agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pitch2board.old_paths import forward_old_paths
from pitch2board.registration import register_environments

if TYPE_CHECKING:
    from pitch2board.api import arena as arena
    from pitch2board.api import estimate as estimate
    from pitch2board.api import evaluate as evaluate
    from pitch2board.basics.errors import InputError as InputError
    from pitch2board.game.actions import Action as Action
    from pitch2board.game.editions import load_rules as load_rules
    from pitch2board.game.episode import Episode as Episode
    from pitch2board.game.observation import Observation as Observation
    from pitch2board.policies.agent import Agent as Agent
    from pitch2board.policies.agent import Context as Context
    from pitch2board.review.explanation import explain as explain
    from pitch2board.review.moments import episode_at as episode_at
    from pitch2board.review.verification import verify as verify
    from pitch2board.running.execution import UnfinishedError as UnfinishedError
    from pitch2board.scaffolds.classes.context import ScaffoldContext as ScaffoldContext
    from pitch2board.settings.rules import Rules as Rules
    from pitch2board.text.tables import render as render

# Imported on first use, so that `p2b --help` and the analysis load neither numba nor litellm.
_HOMES = {
    "Action": "game.actions",
    "Agent": "policies.agent",
    "Context": "policies.agent",
    "Episode": "game.episode",
    "InputError": "basics.errors",
    "Observation": "game.observation",
    "Rules": "settings.rules",
    "ScaffoldContext": "scaffolds.classes.context",
    "UnfinishedError": "running.execution",
    "arena": "api",
    "episode_at": "review.moments",
    "estimate": "api",
    "explain": "review.explanation",
    "evaluate": "api",
    "load_rules": "game.editions",
    "render": "text.tables",
    "verify": "review.verification",
}
__all__ = list(_HOMES)
forward_old_paths()
register_environments()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pitch2board' has no attribute {name!r}")
    return getattr(import_module(f"pitch2board.{_HOMES[name]}"), name)
