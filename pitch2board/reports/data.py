"""The machine-readable report formats: CSV and JSON."""

import json
from typing import Any

from pitch2board.analysis.causes import accounts, contrast_accounts, prices, recall, withdrawals
from pitch2board.analysis.cautions import cautions
from pitch2board.analysis.contrasts import contrasts
from pitch2board.analysis.findings import composition_gaps, peak_seasons, rank_reversals, spreads
from pitch2board.analysis.leagues import contests, head_to_head
from pitch2board.analysis.runs import ACCOUNT, EPISODE, Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.analysis.summary import behaviour, by_season, summary, usage
from pitch2board.journal.leagues import PlannedLeague
from pitch2board.output import single_line
from pitch2board.reports.account_tables import NO_VALUES
from pitch2board.reports.answers import answers

_LABELS = ["agent", "model", "scaffold"]
_WHOLE = [
    *("division", "position", "points", "net_value", "squad_value", "wage_bill", "squad_size"),
    *("balance", "net_spend"),
]
_COLUMNS = [
    *(*_LABELS, "tier", "control", "seasons", "world", "salt_hash", "scenario", "seed", "repeat"),
    *("season", "finished", "division", "position", "points", "score", "expected_score"),
    *("reference_score", "reference_expected_score", "mu", "sigma", "z", "z_expected", "z_frozen"),
    *("decisions", "skipped", "rejected", "unreadable", "neglected", "matchday_edge", "idle"),
    *("signings", "unscouted", "goal_met", "net_value", "z_net_value", "z_frozen_net_value"),
    *("squad_value", "z_squad_value", "z_frozen_squad_value", "balance", "net_spend"),
    *("wage_bill", "mean_age", "squad_size", "calls", "input_tokens", "cached_tokens"),
    *("output_tokens", "reasoning_tokens", "cost_usd", "seconds", "malformed", "faults"),
    *("launches", "digest", "relegated", "cut_off", "truncated", "edition"),
    *(column for column in ACCOUNT if column != "cause_unspent"),
    *("participant", "knowledge", "cause_unspent", "priced", "counted", "restarts", "episode"),
    *("overflows", "uncalled", "unsandboxed", "possible_cost_usd", "estimated"),
]


def _as_plain_cell(label: str) -> str:
    """Return the label on one line, prefixed with `'` if a spreadsheet would see a formula."""
    text = single_line(label)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def as_csv(runs: Runs) -> str:
    """Return CSV with a row per agent, episode and season. Unknown or unplayed cells are blank."""
    priced = runs.seasons["accounted"].map(lambda _: runs.priced, na_action="ignore")
    table, added = runs.seasons.assign(priced=priced), list[str]()
    table["unsandboxed"] = [runs.agents[label].unsandboxed for label in table["agent"]]
    table["counted"] &= table["finished"] | table["estimated"]
    if arena := runs.manifest.arena:
        ids = {episode.id: PlannedLeague.of(episode, arena).id for episode in runs.journals}
        table, added = table.assign(league=table["episode"].map(ids)), ["seat", "club", "league"]
    table = table.sort_values([*EPISODE, *added, "season"])[_COLUMNS + added]
    table["relegated"] = table["relegated"].where(table["division"].notna())
    table = table.astype(dict.fromkeys(_WHOLE, "Int64"))
    names = [*_LABELS, "participant"]
    table[names] = table[names].map(_as_plain_cell, na_action="ignore")
    return table.to_csv(index=False, lineterminator="\n")


def to_json(value: Any) -> str:
    return json.dumps(_plain(value), indent=1, allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    if isinstance(value, Estimate):
        return value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def as_json(runs: Runs, baseline: str) -> str:
    provenance = {"format", "edition", "salt_hash", "rules_fingerprint", "calibration_fingerprint"}
    provenance |= {"comparisons", "stopping", "stopped_by", "arena"}
    return to_json(
        {
            "run": runs.manifest.model_dump(mode="json", include=provenance),
            "summary": (rows := summary(runs)),
            "answers": [sentence.text for sentence in answers(runs, rows, baseline)],
            "warnings": [{"agent": agent, "warning": text} for agent, text in cautions(runs, rows)],
            "accounts": (explained := accounts(runs)),
            "contrast_accounts": contrast_accounts(runs, baseline),
            "notes": [] if explained or runs.manifest.arena else [NO_VALUES],
            "head_to_head": head_to_head(runs),
            "contests": contests(runs),
            "usage": usage(runs),
            "prices": prices(runs),
            "recall": recall(runs),
            "withdrawals": withdrawals(runs),
            "by_season": by_season(runs),
            "contrasts": contrasts(runs, baseline),
            "behaviour": behaviour(runs),
            "composition_gaps": composition_gaps(runs),
            "spreads": spreads(runs),
            "peak_seasons": peak_seasons(runs),
            "rank_reversals": rank_reversals(runs),
        }
    )
