"""The plain sentences that open a report: who is better, whether significantly, and why."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise

from pitch2board.analysis.causes import accounts, payback
from pitch2board.analysis.cells import (
    Cell,
    cells_of,
    differences,
    order_of,
    scenarios_of,
    setting_of,
)
from pitch2board.analysis.contrasts import contrasts, tested_metric
from pitch2board.analysis.foresight import foresight
from pitch2board.analysis.runs import OF_AGENTS, SETTING, Row, Runs, remembered
from pitch2board.analysis.statistics import Estimate, excludes_zero
from pitch2board.analysis.stopping import is_precise
from pitch2board.analysis.summary import main_scores, settings_of
from pitch2board.analysis.wording import (
    coverage,
    interval,
    level,
    lookahead_text,
    number,
    ranges_text,
    references_part,
)
from pitch2board.journal.manifest import total_cost
from pitch2board.output import cost_text, counted
from pitch2board.vocabulary import REFERENCE_POLICY

_STOPPED_BY = {"cap": "The spending cap", "interrupt": "An interrupt"}
_SMALLEST_CAUSE = 0.25  # points; a smaller cause is not named
_ROUNDS_TO_ZERO = 0.05
_TESTED = ("expected_score", "expected_gap", "matchday_skip_rate", "drill_loss")
_LEVELS = {"control": "with {} control", "knowledge": "with knowledge {}", "seasons": "over {}"}


def stop_notes(runs: Runs, subject: Callable[[str, Row], str]) -> Iterator[str]:
    """Yield sentences on why a run stopped early. `subject` words an agent's name for them."""
    cells = cells_of(runs) if runs.manifest.stopped_by or runs.manifest.stopping else []
    others = [cell for cell in cells if cell.key["agent"] != runs.reference]
    if cut := [cell for cell in others if cell.is_cut_short]:
        labels = list(dict.fromkeys(cell.key["agent"] for cell in cut))
        seeds = {seed for cell in cut for seed in cell.rows["seed"]}
        planned = {seed for cell in cut for seed in cell.planned["seed"]}
        everyone = {cell.key["agent"] for cell in others} == set(labels)
        yield (
            f"{_STOPPED_BY[runs.manifest.stopped_by[labels[0]]]} stopped the run, so the results"
            f"{'' if everyone else ' for ' + ', '.join(labels)} are of its leading complete seeds: "
            f"{len(seeds)} of {len(planned)} ({ranges_text(seeds)})."
        )
    ruled = [(cell, cell.rule) for cell in cells if cell.rule and cell.is_played_out]
    for points in dict.fromkeys(rule.points for _, rule in ruled):
        own = [cell for cell, rule in ruled if rule.points == points]
        unknown = [(cell, _unknown_gaps(cell, cells, points)) for cell in own]
        for cell, rivals in (each for each in unknown if each[1]):
            played = counted(cell.rows["seed"].nunique(), "seed")
            start, gap = subject(cell.key["agent"], cell.key), f"its gap to {' and '.join(rivals)}"
            yield f"{start} did not reach ±{points:g} for {gap} in {played}."
        known = [cell for cell, rivals in unknown if not rivals]
        judged = [cell for cell in known if cell.rule and cell.rule.least < len(cell.rule.seeds)]
        if seeds := {cell.rows["seed"].nunique() for cell in judged}:
            start = "Elsewhere, play" if any(rivals for _, rivals in unknown) else "Play"
            span = f"{min(seeds)} to {max(seeds)}" if len(seeds) > 1 else min(seeds)
            yield (
                f"{start} stopped once a gap was known to ±{points:g} points, after {span} seeds."
                + (" Agents are compared on the seeds that they share." if len(seeds) > 1 else "")
            )


def _unknown_gaps(cell: Cell, cells: list[Cell], points: float) -> list[str]:
    """Return the rivals whose score difference from this agent is not known to ±`points`."""
    against, setting = cell.rule.against if cell.rule else (), setting_of(cell.key)
    gaps = {REFERENCE_POLICY: cell.values("expected_gap")} | {
        other.key["agent"]: differences(other, cell, "expected_gap")
        for other in cells
        if other.key["agent"] in against and setting_of(other.key) == setting
    }
    return [x for x in against if not is_precise(list(gaps[x]), scenarios_of(gaps[x]), points)]


def spending_text(runs: Runs) -> str:
    """Return a sentence on the calls to models and their cost, or nothing if there were none."""
    rows = main_scores(runs)
    calls, possible = (sum(row[name] for row in rows) for name in ("calls", "possible_cost_usd"))
    cost = total_cost(row["cost_usd"] for row in rows if row["calls"] or row["faults"])
    text = f"Model calls: {calls:,}. Cost: {cost_text(cost, possible)}."
    return text if calls or possible else ""


def note_on_words(runs: Runs) -> str:
    reference = "is the reference script"
    if arena := runs.manifest.arena:
        reference = (
            "is the same club when the script greedy has every seat. A league has "
            f"{counted(arena.seats, 'seat')}, which the agents took in turn. Scores depend on the "
            "other agents, so compare them only within this arena"
        )
    return (
        f"Points are league points a season with match luck removed. {runs.reference} {reference}. "
        "± is a 95% CI. Significant means p < 0.05 after correcting for multiple tests."
    )


@remembered
def answers(runs: Runs, baseline: str | None = None) -> dict[str, list[str]]:
    """Return the sentences that summarise a report's findings, grouped by topic.

    The topics are `stop` (why play ended early), `comparison` (the requested pairs of agents, or
    else the only pair, or neighbours in rank in a shared league), `agent` (each one against the
    baseline policy), `planning` (how far ahead each plans, and what earlier seasons earned) and
    `factor` (other effects, most of them only if significant).
    """
    if not (scores := main_scores(runs)):
        return {}
    writer, tests = _Writer(runs), contrasts(runs, None, _TESTED)
    if (baseline := baseline or runs.reference) != runs.reference:
        tests = tests + [x for x in contrasts(runs, baseline, _TESTED) if x["factor"] == "agent"]
    tested = [row for row in tests if row["metric"] == tested_metric(row, runs.reference)]
    of_others = [row for row in tested if runs.reference not in row["agents"]]
    between = _each_once([row for row in of_others if row["factor"] in OF_AGENTS])
    only_pair = len({frozenset(row["agents"]) for row in between}) == 1
    first = [row for row in between if row["declared"] or baseline in row["agents"]]
    first = first or (between if only_pair and not runs.manifest.comparisons else [])
    if runs.manifest.arena:
        between = first = first or _neighbours(between, scores, runs.reference)
    factors = [row for row in of_others if row["factor"] not in OF_AGENTS]
    own = [row for row in scores if row["agent"] != runs.reference]
    if not runs.manifest.arena:
        own.sort(key=lambda row: list(runs.agents).index(row["agent"]))
    explained, skips = accounts(runs), _widest_tiers(tests, runs.reference)
    last_seasons = [row for row in payback(runs, baseline) if row["made"] == row["seasons"]]
    drills = [x for x in tests if (x["metric"], x["factor"]) == ("drill_loss", "tier")]
    drills = [row for row in drills if runs.reference not in row["agents"]]
    texts = {
        "stop": list(stop_notes(runs, writer.subject)),
        "comparison": list(map(writer.comparison, first)),
        "agent": [writer.result(row, tested, explained) for row in own],
        "planning": [
            *(writer.foresight(x) for x in foresight(runs) if x["agent"] != runs.reference),
            *(writer.payback(x) for x in last_seasons if excludes_zero(x["earlier"])),
        ],
        "factor": [
            *(writer.comparison(x) for x in between if x not in first and _is_significant(x)),
            *(writer.factor(x, tests) for x in factors if _is_significant(x)),
            *(writer.skips(x) for x in skips if _is_significant(x) or not runs.manifest.arena),
            *(writer.drills(x) for x in drills if _is_significant(x)),
        ],
    }
    return {topic: sentences for topic, sentences in texts.items() if sentences}


def _neighbours(between: list[Row], scores: list[Row], reference: str) -> list[Row]:
    """Return the significance tests that compare each agent with the one ranked just below it."""
    by_pair = {(frozenset(row["agents"]), _setting(row["held"])): row for row in between}
    ranked = [row for row in scores if row["agent"] != reference]
    pairs = (
        (frozenset((a["agent"], b["agent"])), _setting(a))
        for a, b in pairwise(ranked)
        if _setting(a) == _setting(b)
    )
    return [by_pair[pair] for pair in pairs if pair in by_pair]


def _is_significant(contrast: Row) -> bool:
    return contrast["verdict"] in ("higher", "lower")


def _setting(row: Row) -> tuple[object, ...]:
    return tuple(row.get(name) for name in SETTING)


def _each_once(rows: list[Row]) -> list[Row]:
    found: dict[object, Row] = {}
    for row in rows:
        found.setdefault((frozenset(row["agents"]), _setting(row["held"])), row)
    return list(found.values())


def _widest_tiers(tests: list[Row], reference: str) -> list[Row]:
    """Return each agent's test of whether it skips more matches with most duties than fewest."""
    rows = [r for r in tests if (r["factor"], r["metric"]) == ("tier", "matchday_skip_rate")]
    rows.sort(key=lambda row: order_of("tier", row["to"]) - order_of("tier", row["from"]))
    return list({str(row["held"]): row for row in rows if reference not in row["agents"]}.values())


def _significance(contrast: Row | None, estimate: Estimate) -> str:
    # With no interval, there is still a test if all the worlds agree exactly.
    if estimate.high is None and (contrast is None or contrast["p"] is None):
        return "too few seeds to test"
    if contrast is None:
        return "not tested"
    if _is_significant(contrast):
        return "significant"
    if excludes_zero(estimate) and contrast["comparisons"] > 1:
        return f"not significant after correcting for {contrast['comparisons']} comparisons"
    return "not significant"


def _size(estimate: Estimate) -> str:
    """Format an estimate with no sign, since the sentence gives its direction."""
    return f"{interval(estimate, 'z.1f').removeprefix('-')} points"


def _causes_text(account: Row) -> str:
    means = {cause: estimate.mean for cause, estimate in account["causes"].items()}
    # The largest loss is named, and any other cause whose interval does not hold zero.
    clear = {c for c, (_, low, high) in account["causes"].items() if low is None or low * high > 0}
    clear.add(min(means, key=means.__getitem__))
    chief = sorted(
        (c for c in means if c in clear and abs(means[c]) >= _SMALLEST_CAUSE), key=means.__getitem__
    )
    losses = [cause for cause in chief if means[cause] < 0][:2]
    ahead = [cause for cause in reversed(chief) if means[cause] > 0]
    given = [c for c in means if means[c] >= _SMALLEST_CAUSE and references_part(account, c)]
    gains = [cause for cause in ahead if cause not in given][: 1 if losses else 2]
    parts = [
        f"{verb} most on " + " and ".join(f"{x} ({means[x]:+.1f})" for x in causes)
        for verb, causes in (("loses", losses), ("gains", gains))
        if causes
    ]
    where = f"in the {coverage(account)} explained, " if coverage(account) else ""
    own = f"; {where}it {', and '.join(parts)}" if parts else ""
    lost = " and ".join(f"{means[cause]:.1f} on its own {cause}" for cause in given)
    return own + (f"; {REFERENCE_POLICY} loses {lost}" if lost else "")


class _Writer:
    """Turns agents' scores and significance tests into English sentences."""

    def __init__(self, runs: Runs) -> None:
        self._settings, self._reference = settings_of(runs), runs.reference
        self._scores = {(row["agent"], _setting(row)): row for row in main_scores(runs)}
        cards = [card for card in runs.agents.values() if card.model]
        short = {c.label: c.model for c in cards if c.label == f"{c.scaffold}:{c.model}"}
        uses = Counter([*runs.agents, *short.values()])
        one_scaffold = len({card.scaffold for card in cards}) == 1
        self._short = {x: name for x, name in short.items() if one_scaffold and uses[name] == 1}

    def _name(self, label: str) -> str:
        """Return an agent's name and warnings, without the scaffold's name if all use the same."""
        return (self._short.get(label) or label) + self._settings.name(label).removeprefix(label)

    def subject(self, label: str, setting: Row) -> str:
        """Return a sentence's opening words, such as `As Coach (3 seasons), my-agent`."""
        varying = [x for x in self._settings.varying if x != "tier" and setting.get(x)]
        rest = ", ".join(level(name, setting[name]) for name in varying)
        name, aside = self._name(label), f" ({rest})" if rest else ""
        if "tier" not in setting:
            return name + aside
        return f"As {setting['tier'].capitalize()}{aside}, {name}"

    def _lead(self, who: str, other: str, setting: Row, gap: Estimate, test: Row | None) -> str:
        start, rival = self.subject(who, setting), self._name(other)
        if gap.mean == 0 and gap.high is None:
            return f"{start} scores exactly as {rival} does"
        if gap.mean is not None and gap.high is not None and abs(gap.mean) < _ROUNDS_TO_ZERO:
            return f"{start} is level with {rival}: {_size(gap)} ({_significance(test, gap)})"
        way = "behind" if (gap.mean or 0) < 0 else "ahead of"
        return f"{start} is {_size(gap)} {way} {rival} ({_significance(test, gap)})"

    def result(self, row: Row, tested: list[Row], explained: list[Row]) -> str:
        agent, setting = row["agent"], _setting(row)
        if not row["scored"]:
            done = f"{row['finished']} of {counted(row['planned'], 'episode')}"
            waits = f"{self._reference} has not finished the same worlds"
            cause = waits if row["finished"] == row["planned"] else f"it has finished {done}"
            return f"{self.subject(agent, row)} has no result yet: {cause}."
        tests = (t for t in tested if t["agents"] == [self._reference, agent])
        test = next((t for t in tests if _setting(t["held"]) == setting), None)
        own = (a for a in explained if (a["agent"], _setting(a)) == (agent, setting))
        lead = self._lead(agent, self._reference, row, row["expected_gap"], test)
        return f"{lead}{''.join(map(_causes_text, own))}."

    def comparison(self, row: Row) -> str:
        (behind, ahead), gap = row["agents"], row["difference"]
        if gap.mean < 0:
            behind, ahead = ahead, behind
            gap = Estimate(*(x and -x for x in (gap.mean, gap.high, gap.low)))
        return f"{self._lead(ahead, behind, row['held'], gap, row)}."

    def factor(self, row: Row, tests: list[Row]) -> str:
        factor, subject = row["factor"], self.subject(row["held"]["agent"], row["held"])
        size, way = _size(row["difference"]), "better" if row["verdict"] == "higher" else "worse"
        if factor == "tier":
            pair = ("factor", "from", "to", "held")
            same = (x for x in tests if all(x[name] == row[name] for name in pair))
            own = next(x for x in same if x["metric"] == "expected_score")["difference"].mean
            gap = row["difference"]
            return (
                f"From {row['from'].capitalize()} to {row['to'].capitalize()}, {subject} moves by "
                f"{number(own, '+z.1f')} points and {self._reference} by "
                f"{number(own - gap.mean, '+z.1f')}, so its gap by {interval(gap, '+z.1f')} "
                "(significant)."
            )
        second, first = (_LEVELS[factor].format(level(factor, row[end])) for end in ("to", "from"))
        shared = ", in the seasons that both have" if factor == "seasons" else ""
        return f"{subject} does {size} {way} {second} than {first}{shared} (significant)."

    def foresight(self, row: Row) -> str:
        start, loss = self.subject(row["agent"], row), _size(row["loss"])
        if row["lookahead"] is None:
            return f"{start} shows no clear foresight, and its drills lose {loss} to the best plan."
        plans = f"{start} plans {lookahead_text(row)} ahead"
        if not row["loss"].mean:
            return f"{plans}, and its drills lose nothing."
        if row["at_least"]:
            return f"{plans}, with too few tests to say more; its drills lose {loss}."
        slips, beyond = (number(row[name].mean) for name in ("slips", "short_sight"))
        return (
            f"{plans}; its drills lose {loss} to the best plan: {slips} in slips within that "
            f"range, and {beyond} by short sight."
        )

    def payback(self, row: Row) -> str:
        gap, earlier = (interval(row[name], "+z.1f") for name in ("gap", "earlier"))
        where = f", in the {coverage(row)} explained" if coverage(row) else ""
        return (
            f"{self.subject(row['agent'], row)} has a gap of {gap} to {self._name(row['against'])} "
            f"in season {row['paid']}{where}; decisions of earlier seasons account for {earlier}."
        )

    def drills(self, row: Row) -> str:
        subject, way = self.subject(row["held"]["agent"], row["held"]), row["verdict"] == "higher"
        return (
            f"{subject} loses {_size(row['difference'])} {'more' if way else 'less'} on drills as "
            f"{row['to'].capitalize()} than as {row['from'].capitalize()} (significant)."
        )

    def skips(self, row: Row) -> str:
        agent, ends = row["held"]["agent"], (row["to"], row["from"])
        cells = (self._scores[agent, _setting(row["held"] | {"tier": tier})] for tier in ends)
        high, low = (f"{cell['matchday_skip_rate'].mean:.0%}" for cell in cells)
        subject, (upper, lower) = self.subject(agent, row["held"]), map(str.capitalize, ends)
        if not _is_significant(row):
            verdict = "not significant" if high != low else "no difference"
            rates = f"{high} of matchdays as {upper} and {low} as {lower}"
            return f"{subject} skips {rates} ({verdict})."
        way = "more" if row["difference"].mean > 0 else "fewer"
        rates = f"as {upper} than as {lower}: {high} against {low}"
        return f"{subject} skips {way} matchdays {rates} (significant)."
