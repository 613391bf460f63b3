"""Agents' scores, comparisons and their causes, from run folders. Loads neither numba nor litellm.

The estimators are in `analysis.statistics`, and the plots in `analysis.plots`.
"""

from pitch2board.analysis.causes import (
    accounts,
    contrast_accounts,
    payback,
    prices,
    recall,
    withdrawals,
)
from pitch2board.analysis.contrasts import (
    composition_gaps,
    contrasts,
    margins,
    peak_seasons,
    power,
    rank_reversals,
    spreads,
)
from pitch2board.analysis.findings import findings
from pitch2board.analysis.foresight import foresight
from pitch2board.analysis.leagues import contests, head_to_head
from pitch2board.analysis.learning import learning_curves, practice_episodes, practice_usage
from pitch2board.analysis.reading import load
from pitch2board.analysis.runs import Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import behaviour, by_season, frame, summary, usage

__all__ = [
    "Estimate",
    "Runs",
    "accounts",
    "behaviour",
    "by_season",
    "composition_gaps",
    "contests",
    "contrast_accounts",
    "contrasts",
    "findings",
    "foresight",
    "frame",
    "head_to_head",
    "learning_curves",
    "load",
    "margins",
    "payback",
    "peak_seasons",
    "power",
    "practice_episodes",
    "practice_usage",
    "prices",
    "rank_reversals",
    "recall",
    "spreads",
    "summary",
    "usage",
    "withdrawals",
]
