"""Builds the tables of a report, in the order in which a new reader needs them."""

from pitch2board.analysis.cautions import cautions
from pitch2board.analysis.contrasts import contrasts
from pitch2board.analysis.findings import composition_gaps, peak_seasons, rank_reversals, spreads
from pitch2board.analysis.runs import HUMANS, OUTCOMES, Row, Runs
from pitch2board.analysis.summary import behaviour, by_season, settings_of, summary, usage
from pitch2board.analysis.wording import RowLabels, interval, kind_text, marked, number, percent
from pitch2board.output import cost_text, counted
from pitch2board.reports.account_tables import NO_VALUES, account_sheets
from pitch2board.reports.comparisons import arena_sheets, contrast_sheets, price_sheet, recall_sheet
from pitch2board.reports.table import ReportTable, report_sheet


def sheets_of(runs: Runs, baseline: str | None = None) -> list[ReportTable]:
    rows = summary(runs)
    if not rows:
        return []
    settings = settings_of(runs)
    own, worst, between = account_sheets(runs, settings, baseline)
    sheets = [
        *(scores_sheet(runs, rows, settings), warnings_sheet(runs, rows)),
        *arena_sheets(runs, rows, settings),
        *(price_sheet(runs, settings), recall_sheet(runs, settings)),
        *(own, worst, _decisions(rows, settings)),
        *(_usage(usage(runs), settings), _people(rows, settings)),
        *contrast_sheets(contrasts(runs, baseline), rows, settings, runs.reference),
        between,
        _seasons(runs, settings),
        _values(rows, settings),
        _kinds(runs, settings),
        *_findings(runs, settings),
    ]
    return [sheet for sheet in sheets if sheet.rows]


def marked_name(row: Row) -> str:
    return marked(row["agent"], row["marks"])


def warnings_sheet(runs: Runs, rows: list[Row]) -> ReportTable:
    return report_sheet("warnings", ("Agent", "What to know"), cautions(runs, rows), labels=2)


def _ranking_notes(runs: Runs, rows: list[Row], settings: RowLabels) -> tuple[str, str]:
    """Return what a table of scores must say of its settings and ranks, and any advice."""
    notes, advice = [f"All rows: {settings.shared}."] if settings.shared else [], []
    if any(not row["scored"] for row in rows):
        notes.append("Agents with unfinished episodes are not ranked.")
    waiting = [row for row in rows if not row["complete"] and row["agent"] != HUMANS]
    if seeds := [row["seeds"] for row in waiting if row["scored"]]:
        notes.append(f"The run was stopped, so it is scored on {counted(max(seeds), 'seed')}.")
    if runs.manifest.stopping:
        notes.append("Agents that stopped at different seeds are ranked on those that they share.")
    if any(row["other_worlds"] for row in rows):
        notes.append("Agents who played different worlds are not ranked together.")
    others = [row for row in rows if row["agent"] != runs.reference and row["worlds"]]
    if any(row[name].low is None for row in others for name in ("z", "z_expected")):
        notes.append("An interval needs 2 seeds in each scenario, and results that differ.")
    elif any(row["scored"] and row["seeds"] == 2 for row in rows):
        notes.append("Intervals from 2 seeds are wide and unsteady; a third seed helps much.")
    if waiting:
        advice.append("To play the rest, resume the run.")
    if runs.manifest.arena:
        notes.append("An episode is one seat.")
    elif (runs.seasons["finished"] & runs.seasons["accounted"].isna()).any():
        advice.append(NO_VALUES)
    return " ".join(notes), " ".join(advice)


def scores_sheet(runs: Runs, rows: list[Row], settings: RowLabels) -> ReportTable:
    note, advice = _ranking_notes(runs, rows, settings)
    any_down = any(row["relegations"] for row in rows)
    table = [
        (
            *(settings.of(row), number(row["rank"], "d"), marked_name(row)),
            *(number(row["score"].mean), interval(row["expected_gap"], "+z.1f")),
            *(interval(row["z_expected"]), interval(row["z"])),
            *[str(row["relegations"])] * any_down,
            f"{row['finished']}/{row['planned']}",
        )
        for row in rows
    ]
    columns = ("Setting", "#", "Agent", "Score", "Gap", "Z luck-free", "Z paired")
    down = "Down counts relegations. " * any_down
    note = (
        "Score is points a season as played, with the second division's weighted down. Gap is "
        f"luck-free points over {runs.reference}, with a 95% CI. Z is the gap in SDs of its score: "
        f"quote the luck-free one, as the paired one is noisier. {down}Done counts episodes. {note}"
    )
    headings = (*columns, *["Down"] * any_down, "Done")
    return report_sheet("scores", headings, table, note.strip(), labels=3, advice=advice)


def _decisions(rows: list[Row], settings: RowLabels) -> ReportTable:
    note = (
        "Skipped: chose Continue, in finished episodes, with its 95% interval. Rejected: not "
        "allowed. Unreadable: no action in two tries. Bad tries: all the tries, first or second, "
        "that held no action. Neglected: matchdays left with a tired or absent player in the plan."
    )
    columns = (
        *("Setting", "Agent", "Decisions", "Skipped", "Rejected"),
        *("Unreadable", "Bad tries", "Neglected"),
    )
    table = [
        (
            *(settings.of(row), marked_name(row), f"{row['decisions']:,}"),
            percent(row["skip_rate"], with_interval=True),
            *(percent(row["reject_rate"]), percent(row["unreadable_rate"])),
            *(f"{row['malformed']:,}", percent(row["neglect_rate"])),
        )
        for row in rows
    ]
    return report_sheet("decisions", columns, table, note, labels=2)


def _usage(rows: list[Row], settings: RowLabels) -> ReportTable:
    counts = ("calls", "input_tokens", "cached_tokens", "output_tokens")
    teams = {row["agent"] for row in rows if row["declared"]}
    is_uncertain = any(row["possible_cost_usd"] for row in rows)

    def name(row: Row) -> str:
        own = f", calling {row['called']}" if row["agent"] in teams else ""
        return settings.name(row["agent"]) + own

    table = [
        (
            *(settings.of(row), name(row), *(f"{row[count]:,}" for count in counts)),
            *(f"{row[count] / (row['calls'] or 1):.1%}" for count in ("cut_off", "truncated")),
            *(f"{row['seconds'] / 60:,.1f}", cost_text(row["cost_usd"])),
            *([cost_text(row["possible_cost_usd"])] if is_uncertain else []),
        )
        for row in rows
        if row["calls"] or row["cost_usd"] or row["possible_cost_usd"]
    ]
    columns = (
        *("Setting", "Agent", "Calls", "In", "Cached", "Out"),
        *("Cut off", "Truncated", "Min", "Cost", *["Perhaps more"] * is_uncertain),
    )
    note = (
        "In, Cached and Out are tokens. Cut off: replies that ran out of tokens. Truncated: "
        "prompts that the server seems to have cut. Min: the sum of the calls' minutes."
    )
    if is_uncertain:
        note += " Perhaps more: a cautious estimate for the requests that reported no usage."
    return report_sheet("usage", columns, table, note, labels=2)


def _people(rows: list[Row], settings: RowLabels) -> ReportTable:
    table = [
        (
            settings.of(row),
            settings.name(row["agent"]),
            str(row["finished"]),
            number(row["seconds"] / row["decisions"]),
        )
        for row in rows
        if row["seconds"] and row["decisions"] and not row["calls"]
    ]
    note = "Games are those finished. Seconds are the mean for a decision, with breaks."
    return report_sheet("people", ("Setting", "Who", "Games", "Seconds"), table, note, labels=2)


def _seasons(runs: Runs, settings: RowLabels) -> ReportTable:
    table = [
        (
            *(
                settings.of(row),
                settings.name(row["agent"]),
                str(row["season"]),
                number(row["score"].mean),
            ),
            *(number(row["second_division_rate"].mean, ".0%"), str(row["relegations"])),
            *(interval(row["z_expected"]), interval(row["z"]), percent(row["skip_rate"])),
        )
        for row in by_season(runs)
        if row["seasons"] > 1
    ]
    columns = (
        *("Setting", "Agent", "Season", "Score", "Division 2", "Down"),
        *("Z luck-free", "Z paired", "Skipped"),
    )
    note = (
        "Division 2 is the share of episodes played there, and Down those relegated at the "
        "season's end."
    )
    return report_sheet("season-by-season", columns, table, note, labels=2)


def _values(rows: list[Row], settings: RowLabels) -> ReportTable:
    table = [
        (
            *(settings.of(row), marked_name(row), interval(row["expected_score"], "z.1f")),
            *(number(row["points"].mean), interval(row["z_frozen"])),
            *(interval(row["matchday_edge"], "+z.1f"), interval(row["z_net_value"])),
            *(interval(row["z_squad_value"]), percent(row["goal_rate"])),
            *(percent(row["idle_rate"]), percent(row["unscouted_rate"])),
        )
        for row in rows
    ]
    columns = (
        *("Setting", "Agent", "Expected score", "League points", "Z frozen", "Matchday edge"),
        *("Z net value", "Z squad value"),
        *("Goal met", "Idle actions", "Unscouted signings"),
    )
    note = (
        "League points count both divisions alike. Frozen Z keeps the luck of the seeds. "
        "An idle action is allowed but changes nothing."
    )
    return report_sheet("beside-the-score", columns, table, note, labels=2)


def _kinds(runs: Runs, settings: RowLabels) -> ReportTable:
    table = [
        (
            *(
                settings.of(row),
                settings.name(row["agent"]),
                kind_text(row["kind"]),
                f"{row['decisions']:,}",
            ),
            *(percent(row[outcome]) for outcome in OUTCOMES),
        )
        for row in behaviour(runs)
    ]
    note = "Shares of each kind, in finished episodes."
    columns = ("Setting", "Agent", "Kind", "Decisions", *map(str.capitalize, OUTCOMES))
    return report_sheet("outcomes-by-kind-of-decision", columns, table, note, labels=3)


def _findings(runs: Runs, settings: RowLabels) -> list[ReportTable]:
    gaps = [(settings.held(row), interval(row["gap"])) for row in composition_gaps(runs)]
    ranges = [
        (
            row["factor"],
            settings.held(row["held"]),
            *(number(row[k], ".2f") for k in ("range", "sd")),
        )
        for row in spreads(runs)
    ]
    peaks = [
        (
            *(settings.of(row), settings.name(row["agent"]), str(row["peak_season"])),
            *(str(row["peak_z_season"]), interval(row["change"])),
        )
        for row in peak_seasons(runs)
    ]
    reversals = [
        (
            *(settings.of(row), *(settings.name(row[x]) for x in ("early_leader", "late_leader"))),
            "clear" if row["clear"] else "not distinguishable",
            *(interval(row["first_season"]), interval(row["last_season"])),
        )
        for row in rank_reversals(runs)
    ]
    peak_columns = ("Setting", "Agent", "By score", "By Z", "Z, last less first")
    lead_columns = ("Setting", "Early leader", "Late leader", "Verdict", "First lead", "Last lead")
    notes = (
        "How far luck-free Z falls when an agent must do everything. The reference gains then too.",
        "How far luck-free Z moves across models, or scaffolds. Noise widens a range.",
        "The season of the highest mean, in luck-free score and in Z.",
        "Pairs whose order in the last season is not that in the first. Leads are luck-free Z.",
    )
    return [
        report_sheet("composition-gap", ("Agent", "Coach Z less Manager Z"), gaps, notes[0]),
        report_sheet("spread-of-z", ("Across", "Fixed", "Range", "SD"), ranges, notes[1], 2),
        report_sheet("peak-season", peak_columns, peaks, notes[2], labels=2),
        report_sheet("rank-reversals", lead_columns, reversals, notes[3], labels=4),
    ]


def power_sheet(runs: Runs, rows: list[Row]) -> ReportTable:
    settings = settings_of(runs)
    table = [
        (
            settings.held(row["held"]),
            settings.change(row),
            "luck-free" if row["metric"] == "expected_score" else "paired",
            *(number(row["sd"]), str(row["seeds"]), number(row["detectable_gap"])),
            f"{row['seeds_needed']:,}",
        )
        for row in rows
    ]
    columns = (
        "Fixed",
        "A to B",
        "Score",
        "SD",
        "Seeds",
        "Detects",
        f"Seeds for {rows[0]['gap']:g}",
    )
    note = (
        "SD and gaps are points a season; seeds are for each scenario. A gap is detected when a "
        "5% test finds it four times in five. An SD from few seeds is itself rough, so Detects and "
        "Seeds use its 80% upper limit, which is higher than the SD shown."
    )
    return ReportTable("Power", columns, table, note, labels=3)
