"""A deterministic football-management benchmark for long-horizon agents."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pitch2board import pickles
from pitch2board.startup import register_environments

if TYPE_CHECKING:
    from pitch2board.agents.classes.context import ScaffoldContext as ScaffoldContext
    from pitch2board.apps.api import arena as arena
    from pitch2board.apps.api import estimate as estimate
    from pitch2board.apps.api import evaluate as evaluate
    from pitch2board.game.actions import Action as Action
    from pitch2board.game.agent import Agent as Agent
    from pitch2board.game.agent import Context as Context
    from pitch2board.game.editions import load_rules as load_rules
    from pitch2board.game.episode import Episode as Episode
    from pitch2board.game.observation import Observation as Observation
    from pitch2board.game.text.prompts import render as render
    from pitch2board.inputs import InputError as InputError
    from pitch2board.runs.execution import UnfinishedError as UnfinishedError
    from pitch2board.runs.review.explanation import explain as explain
    from pitch2board.runs.review.moments import episode_at as episode_at
    from pitch2board.runs.review.verification import verify as verify
    from pitch2board.sim.rules import Rules as Rules

# Imported on first use, so that `p2b --help` and the analysis load neither numba nor litellm.
_HOMES = {
    "Action": "game.actions",
    "Agent": "game.agent",
    "Context": "game.agent",
    "Episode": "game.episode",
    "InputError": "inputs",
    "Observation": "game.observation",
    "Rules": "sim.rules",
    "ScaffoldContext": "agents.classes.context",
    "UnfinishedError": "runs.execution",
    "arena": "apps.api",
    "episode_at": "runs.review.moments",
    "estimate": "apps.api",
    "explain": "runs.review.explanation",
    "evaluate": "apps.api",
    "load_rules": "game.editions",
    "render": "game.text.prompts",
    "verify": "runs.review.verification",
}
__all__ = list(_HOMES)
sys.meta_path.append(pickles.GoneModules())
register_environments()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pitch2board' has no attribute {name!r}")
    return getattr(import_module(f"pitch2board.{_HOMES[name]}"), name)
