"""The plain sentences of a report: who is better, whether significantly, and why."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from pitch2board.analysis.causes import accounts, payback
from pitch2board.analysis.cells import (
    RATES,
    Cell,
    cells_of,
    differences,
    scenarios_of,
    setting_of,
)
from pitch2board.analysis.contrasts import contrasts, neighbours, tested_metric
from pitch2board.analysis.foresight import foresight
from pitch2board.analysis.learning import learning_curves, practice_usage
from pitch2board.analysis.runs import GAME, OF_AGENTS, SETTING, Row, Runs, agent_in_game, remembered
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
SMALLEST_CAUSE = 0.25  # points; a smaller cause is not named
_ROUNDS_TO_ZERO = 0.05
OPENING = ("stop", "headline", "learning", "comparison")
_OF_AGENTS = (*OF_AGENTS, "effort")
_HABITS = {
    "matchday_skip_rate": "skips {} of matchdays",
    "bid_rate": "bids at {} of decisions",
    "drill_loss": "loses {} points on drills",
}
_TESTED = ("expected_score", "expected_gap", *_HABITS)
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
        whose = "" if everyone else f" for {', '.join(labels)}"
        settings = dict.fromkeys(settings_of(runs).of(cell.key) for cell in cut)
        if len(settings) < len({setting_of(cell.key) for cell in others}):
            whose += f" ({'; '.join(settings)})"
        yield (
            f"{_STOPPED_BY[runs.manifest.stopped_by[labels[0]]]} stopped the run, so the results"
            f"{whose} are of its leading complete seeds: "
            f"{len(seeds)} of {len(planned)} ({ranges_text(seeds)})."
        )
    ruled = [(cell, cell.rule) for cell in cells if cell.rule and cell.is_played_out]
    ruled = [(cell, rule) for cell, rule in ruled if not cell.is_cut_short]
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
            against = {x for cell in judged if cell.rule for x in cell.rule.against}
            gap = "a gap" if against == {runs.reference} else "each compared difference"
            yield (
                f"{start} stopped once {gap} was known to ±{points:g} points, after {span} seeds."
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
    practice = practice_usage(runs)
    rows = [row for row in main_scores(runs) if row["calls"] or row["faults"]] + practice
    calls, possible = (sum(row[name] for row in rows) for name in ("calls", "possible_cost_usd"))
    cost = total_cost(row["cost_usd"] for row in rows)
    text = f"Model calls: {calls:,}. Cost: {cost_text(cost, possible)}."
    if practice:
        cost = total_cost(row["cost_usd"] for row in practice)
        text += f" Of those, practice: {sum(x['calls'] for x in practice):,} and {cost_text(cost)}."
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


class SettingHeadline(NamedTuple):
    """Who leads in one setting, whether that is `significant`, and the sentences that say so."""

    leader: str | None
    verdict: str
    sentences: list[str]


@remembered
def tests_against(runs: Runs, baseline: str) -> list[Row]:
    """Return the test of each other agent's luck-free score against the `baseline` agent's."""
    if baseline == runs.reference or runs.manifest.comparisons or runs.manifest.arena:
        tests = contrasts(runs, None if baseline == runs.reference else baseline, _TESTED)
    else:  # with no pair declared, no other factor's tests share a correction with these
        tests = contrasts(runs, baseline, ("expected_score",), ("agent",))
    wanted = "agent", baseline, "expected_score"
    return [row for row in tests if (row["factor"], row["from"], row["metric"]) == wanted]


@remembered
def _between_agents(runs: Runs, baseline: str) -> list[Row]:
    """Return the one test by which the report compares each two agents, if it has any."""
    tests = (x for x in contrasts(runs, None, _TESTED) if x["metric"] == "expected_score")
    usual = [row for row in tests if row["factor"] in _OF_AGENTS]
    return _each_once(usual + tests_against(runs, baseline))


@remembered
def headlines(runs: Runs, baseline: str | None = None) -> dict[object, SettingHeadline]:
    """Return each setting's headline, by its `setting_of`."""
    found: dict[object, SettingHeadline] = {}
    writer, between = _Writer(runs), _between_agents(runs, baseline or runs.reference)
    for setting, group in groupby(main_scores(runs), setting_of):
        rows = list(group)
        ranked = [row for row in rows if row["rank"]]
        first = writer.headline(ranked, between) if ranked[1:] else SettingHeadline(None, "", [])
        others = (
            x for x in rows if x["agent"] != runs.reference and not (ranked[1:] and x["scored"])
        )
        first.sentences.extend(writer.result(row, between) for row in others)
        found[setting] = first
    return found


@remembered
def answers(runs: Runs, baseline: str | None = None) -> dict[str, list[str]]:
    """Return the sentences that summarise a report, grouped by topic, the most important first.

    Those in `OPENING` say why play ended early, who leads in each setting, and how the pairs of
    agents that were asked about compare. The others say what else is notable: a `habit` that comes
    with more duties, `planning`, any other significant `contrast`, and each agent's chief `cause`.
    """
    if not (scores := main_scores(runs)):
        return {}
    writer, baseline = _Writer(runs), baseline or runs.reference
    tests, between = contrasts(runs, None, _TESTED), _between_agents(runs, baseline)
    tested = [row for row in tests if row["metric"] == tested_metric(row, runs.reference)]
    opening, told = [], set[object]()
    # Of the levels of practice, the sentences are on each learner's highest.
    curves = {agent_in_game(x): x for x in learning_curves(runs)}

    def is_highest(row: Row) -> bool:
        highest = curves.get((row["agent"], *map(row.get, GAME)), row)
        return bool(highest["practice"] <= row["practice"])

    def is_told(row: Row) -> bool:
        return row["agent"] != runs.reference and is_highest(row)

    for setting, group in groupby(scores, setting_of):
        rows = list(group)
        if any(map(is_told, rows)) or not rows[1:]:
            opening += headlines(runs, baseline)[setting].sentences
            told.add((frozenset([x["agent"] for x in rows if x["rank"]][:2]), _setting(rows[0])))
    between = [
        row
        for row in between
        if _pair(row) not in told
        and all(is_highest(row["held"] | {"agent": x}) for x in row["agents"])
    ]
    asked = [x for x in between if x["declared"] or baseline in {*x["agents"]} - {runs.reference}]
    # No rank sets a learner beside an agent that does not practise, so their test is always told.
    learners = {agent for agent, *_ in curves}
    asked += [
        x
        for x in between
        if x["held"]["practice"] and {*x["agents"]} - {*learners, runs.reference} and x not in asked
    ]
    unasked = [x for x in between if x not in asked and runs.reference not in x["agents"]]
    factors = [
        x for x in tested if x["factor"] not in _OF_AGENTS and runs.reference not in x["agents"]
    ]
    rungs = [writer.rung(row, tests) for row in _next_rungs(factors)]
    last_seasons = [row for row in payback(runs, baseline) if row["made"] == row["seasons"]]
    texts = {
        "stop": list(stop_notes(runs, writer.subject)),
        "headline": opening,
        "learning": [writer.learning(row) for row in curves.values() if row["gain"]],
        "comparison": list(map(writer.comparison, asked)),
        "habit": [text for text, has_habit in rungs if has_habit],
        "planning": [
            *(writer.foresight(x) for x in filter(is_told, foresight(runs))),
            *(writer.payback(x) for x in last_seasons if excludes_zero(x["earlier"])),
        ],
        "contrast": [
            *map(writer.comparison, filter(_is_significant, unasked)),
            *(writer.factor(x) for x in factors if _is_significant(x) and x["factor"] in _LEVELS),
            *(text for text, has_habit in rungs if text and not has_habit),
        ],
        "cause": list(map(writer.causes, filter(is_told, accounts(runs)))),
    }
    found = {topic: list(filter(None, sentences)) for topic, sentences in texts.items()}
    return {topic: sentences for topic, sentences in found.items() if sentences}


def _next_rungs(tests: list[Row]) -> list[Row]:
    """Return the tests between each tier that an agent played and the next that it played."""
    nearest: dict[object, Row] = {}
    for row in (row for row in tests if row["factor"] == "tier"):
        nearest.setdefault((str(row["held"]), row["from"]), row)
    return list(nearest.values())


def _is_significant(contrast: Row) -> bool:
    return contrast["verdict"] in ("higher", "lower")


def _setting(row: Row) -> tuple[object, ...]:
    return tuple(row.get(name) for name in SETTING)


def _pair(contrast: Row) -> object:
    return frozenset(contrast["agents"]), _setting(contrast["held"])


def _each_once(rows: list[Row]) -> list[Row]:
    found: dict[object, Row] = {}
    for row in rows:
        found.setdefault(_pair(row), row)
    return list(found.values())


def _significance(contrast: Row | None, estimate: Estimate) -> str:
    is_of_one_memory = (
        contrast and contrast.get("held", {}).get("practice") and not contrast["histories"]
    )
    return _verdict(contrast, estimate) + (", for one memory alone" if is_of_one_memory else "")


def _verdict(contrast: Row | None, estimate: Estimate) -> str:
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
    # The largest cause is named, and any other cause whose interval does not hold zero.
    clear = {c for c, (_, low, high) in account["causes"].items() if low is None or low * high > 0}
    clear.add(largest := max(means, key=lambda cause: abs(means[cause])))
    chief = sorted(
        (c for c in means if c in clear and abs(means[c]) >= SMALLEST_CAUSE), key=means.__getitem__
    )
    losses = [cause for cause in chief if means[cause] < 0]
    ahead = [cause for cause in reversed(chief) if means[cause] > 0]
    given = [c for c in means if means[c] >= SMALLEST_CAUSE and references_part(account, c)]
    gains = [cause for cause in ahead if cause not in given]
    sides = [("loses", losses), ("gains", gains)][:: 1 if means[largest] < 0 else -1]
    parts = [
        f"{verb} most on " + " and ".join(f"{x} ({means[x]:+.1f})" for x in causes[:most])
        for (verb, causes), most in zip((x for x in sides if x[1]), (2, 1), strict=False)
    ]
    if lost := " and ".join(f"{means[cause]:.1f} on its own {cause}" for cause in given):
        return f"{', and '.join(parts) or 'has no chief cause'}; {REFERENCE_POLICY} loses {lost}"
    return ", and ".join(parts)


class _Writer:
    """Turns agents' scores and significance tests into English sentences."""

    def __init__(self, runs: Runs) -> None:
        self._settings, self._reference = settings_of(runs), runs.reference
        self._cells = {(x.key["agent"], _setting(x.key)): x for x in cells_of(runs)}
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
        varying = [x for x in self._settings.varying if x != "tier" and setting.get(x) is not None]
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

    def headline(self, ranked: list[Row], between: list[Row]) -> SettingHeadline:
        """Say who leads the `ranked` agents of one setting, and by how much over the next."""
        first, second = ranked[:2]
        start, rival = self.subject(first["agent"], first), self._name(second["agent"])
        own = neighbours([self._cells[row["agent"], _setting(row)] for row in ranked])[0]
        # If the report tests this pair elsewhere, the two verdicts must agree.
        pair = frozenset((first["agent"], second["agent"])), _setting(first)
        test, gap = next((row for row in between if _pair(row) == pair), own), own["difference"]
        verdict = _significance(test, gap)
        if gap.mean == 0 and gap.high is None:
            text = f"{start} and {rival} lead, with exactly the same score."
        elif abs(gap.mean) < _ROUNDS_TO_ZERO:
            text = f"{start} and {rival} lead, level: {_size(gap)} ({verdict})."
        else:
            way = f"{_size(gap)} {'behind' if gap.mean < 0 else 'ahead of'}"
            lead = "leads in Z, but is" if gap.mean < 0 else "leads,"
            text = f"{start} {lead} {way} {rival} ({verdict})."
        return SettingHeadline(first["agent"], _verdict(test, gap).partition(" after ")[0], [text])

    def result(self, row: Row, between: list[Row]) -> str:
        agent, pair = row["agent"], (frozenset((self._reference, row["agent"])), _setting(row))
        if not row["scored"]:
            done = f"{row['finished']} of {counted(row['planned'], 'episode')}"
            waits = f"{self._reference} has not finished the same worlds"
            cause = waits if row["finished"] == row["planned"] else f"it has finished {done}"
            return f"{self.subject(agent, row)} has no result yet: {cause}."
        test = next((each for each in between if _pair(each) == pair), None)
        return f"{self._lead(agent, self._reference, row, row['expected_gap'], test)}."

    def causes(self, account: Row) -> str:
        where = f", in the {coverage(account)} explained" if coverage(account) else ""
        words = _causes_text(account)
        return words and f"{self.subject(account['agent'], account)} {words}{where}."

    def comparison(self, row: Row) -> str:
        (behind, ahead), gap = row["agents"], row["difference"]
        if gap.mean < 0:
            behind, ahead = ahead, behind
            gap = Estimate(*(x and -x for x in (gap.mean, gap.high, gap.low)))
        return f"{self._lead(ahead, behind, row['held'], gap, row)}."

    def rung(self, row: Row, tests: list[Row]) -> tuple[str, bool]:
        """Say what changes significantly from one tier to the next, and whether a habit does."""
        agent, ends = row["held"]["agent"], (row["to"], row["from"])
        same = (x for x in tests if all(x[key] == row[key] for key in ("from", "to", "held")))
        by_metric, habits = {each["metric"]: each for each in same}, []
        for metric, words in _HABITS.items():
            if metric in by_metric and _is_significant(by_metric[metric]):
                cells = (self._cells[agent, _setting(row["held"] | {"tier": x})] for x in ends)
                new, old = (cell.estimate(metric).mean or 0.0 for cell in cells)
                spec = ".0%" if metric in RATES else ".1f"
                # A rate also moves a little because a wider tier has more decisions.
                if max(new, old) >= (2 if metric in RATES else 1) * min(new, old):
                    way = "up" if new > old else "down"
                    habits.append(f"{words.format(format(new, spec))} ({way} from {old:{spec}})")
        if not (habits or _is_significant(row)):
            return "", False
        own, gap = by_metric["expected_score"]["difference"].mean, row["difference"]
        start = f"From {row['from'].capitalize()} to {row['to'].capitalize()}, "
        start += self.subject(agent, row["held"]) + (
            f" {' and '.join(habits)}. It" if habits else ""
        )
        change = f"{'loses' if own < 0 else 'gains'} {abs(own):.1f} points"
        change = "scores the same" if abs(own) < _ROUNDS_TO_ZERO else change
        change += f", and its gap to {self._reference} moves by {interval(gap, '+z.1f')}"
        return f"{start} {change} ({_significance(row, gap)}).", bool(habits)

    def factor(self, row: Row) -> str:
        factor, subject = row["factor"], self.subject(row["held"]["agent"], row["held"])
        size, way = _size(row["difference"]), "better" if row["verdict"] == "higher" else "worse"
        second, first = (_LEVELS[factor].format(level(factor, row[end])) for end in ("to", "from"))
        shared = ", in the seasons that both have" if factor == "seasons" else ""
        return f"{subject} does {size} {way} {second} than {first}{shared} (significant)."

    def learning(self, row: Row) -> str:
        """Say what practice gained. Only a test over several histories is about the agent."""
        start = self.subject(row["agent"], {name: row[name] for name in GAME})
        if row["memory_is_empty"]:
            return f"{start} kept nothing in {counted(row['practice'], 'practice episode')}."
        way = "worse" if row["gain"].mean < 0 else "better"
        change = f"{_size(row['gain'])} {way} after {counted(row['practice'], 'practice episode')}"
        change += f" than after {row['lowest'] or 'none'}"
        verdict = _significance(row, row["gain"])
        if row["histories"] < 2:
            return f"{start} does {change} ({verdict}), with the memory of one history of practice."
        claim = "learns: it does" if row["learns"] else "does"
        return f"{start} {claim} {change} ({verdict}, over {row['histories']} histories)."

    def foresight(self, row: Row) -> str:
        start, loss = self.subject(row["agent"], row), _size(row["loss"])
        if row["lookahead"] is None:
            shown = "has too few tests for a lookahead" if row["at_least"] else "shows no foresight"
            return f"{start} {shown}, and its drills lose {loss} to the best plan."
        plans = f"{start} plans {lookahead_text(row)} ahead"
        if not (row["loss"].mean or row["at_least"]):
            return f"{plans}, and its drills lose nothing."
        if row["at_least"]:
            return f"{plans}, with too few tests to say more; its drills lose {loss}."
        if len(set(row["lookahead_range"])) > 1:
            return f"{plans}, which more worlds would narrow; its drills lose {loss}."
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
