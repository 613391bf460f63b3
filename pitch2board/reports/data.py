"""The machine-readable report formats: CSV and JSON."""

import json
from typing import Any

from pitch2board import analysis
from pitch2board.analysis.cautions import cautions
from pitch2board.analysis.runs import ACCOUNT, EPISODE, OF_AGENTS, Runs
from pitch2board.analysis.statistics import Estimate
from pitch2board.journal.leagues import PlannedLeague
from pitch2board.output import single_line
from pitch2board.reports.answers import answers
from pitch2board.reports.tables import NO_VALUES, unexplained_note

_WHOLE = "division position points net_value squad_value wage_bill squad_size balance net_spend"
_WHOLE += " goal_difference released"
_LATER = ("cause_unspent", "cause_drills")
# A new column goes at the end, since users' scripts may count them.
_COLUMNS = f"""
    agent model scaffold tier control seasons world salt_hash scenario seed repeat season finished
    division position points score expected_score reference_score reference_expected_score mu sigma
    z z_expected z_frozen decisions skipped rejected unreadable neglected matchday_edge idle
    signings unscouted goal_met net_value z_net_value z_frozen_net_value squad_value z_squad_value
    z_frozen_squad_value balance net_spend wage_bill mean_age squad_size calls input_tokens
    cached_tokens output_tokens reasoning_tokens cost_usd seconds malformed faults launches digest
    relegated cut_off truncated edition {" ".join(x for x in ACCOUNT if x not in _LATER)}
    participant knowledge cause_unspent priced counted restarts episode overflows uncalled
    unsandboxed possible_cost_usd estimated cause_drills drill_loss effort goal_difference bids
    bids_accepted sold released substitutions off_topic practice expected_gap failed_tools defaulted
""".split()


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
    table = table.astype(dict.fromkeys(_WHOLE.split(), "Int64"))
    names = [*OF_AGENTS, "participant"]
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
    has_accounts = analysis.accounts(runs) or runs.manifest.arena
    note = unexplained_note(runs) if has_accounts else NO_VALUES
    report = {
        "run": runs.manifest.model_dump(mode="json", include=provenance),
        "summary": analysis.summary(runs),
        "answers": [text for own in answers(runs, baseline).values() for text in own],
        "findings": analysis.findings(runs),
        "warnings": cautions(runs),
        "accounts": analysis.accounts(runs),
        "contrast_accounts": analysis.contrast_accounts(runs, baseline),
        "notes": [note] if note else [],
        "head_to_head": analysis.head_to_head(runs),
        "contests": analysis.contests(runs),
        "usage": analysis.usage(runs),
        "learning_curves": analysis.learning_curves(runs),
        "practice_usage": analysis.practice_usage(runs),
        "practice_episodes": analysis.practice_episodes(runs),
        "prices": analysis.prices(runs),
        "recall": analysis.recall(runs),
        "withdrawals": analysis.withdrawals(runs),
        "foresight": analysis.foresight(runs),
        "payback": analysis.payback(runs, baseline),
        "by_season": analysis.by_season(runs),
        "contrasts": analysis.contrasts(runs, baseline),
        "behaviour": analysis.behaviour(runs),
        "composition_gaps": analysis.composition_gaps(runs),
        "composition_gaps_by_scenario": analysis.composition_gaps(runs, by_scenario=True),
        "spreads": analysis.spreads(runs),
        "peak_seasons": analysis.peak_seasons(runs),
        "margins": analysis.margins(runs),
        "rank_reversals": analysis.rank_reversals(runs),
    }
    return to_json(report)
