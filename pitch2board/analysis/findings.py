"""Names an agent's bad habits, such as rejected actions or a decline, from its journals alone."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from pitch2board.analysis.cells import cells_of
from pitch2board.analysis.runs import Row, Runs, remembered
from pitch2board.journal.lines import Decision
from pitch2board.vocabulary import DecisionKind, Outcome

_FLAGS = (
    "skipped failed rejected names_ids invented after_waste repeats loop off_topic trades overflow"
)
# What is kept of each decision. `edge` is NaN outside a matchday.
_MARKS = np.dtype(
    [
        ("step", "i4"),
        ("kind", "i1"),
        ("edge", "f4"),
        ("verb", "S16"),
        *((x, "?") for x in _FLAGS.split()),
    ]
)
Marks = NDArray[Any]

# A habit is named if it is this common, and significantly more so than a sound agent's slips.
_COMMON, _SLIPS, _SIGNIFICANCE = 0.1, 0.05, 0.005
# To let a poor offer lapse and trade instead is sound, as `expert` shows, unless it is this common.
_TRADES_INSTEAD = 0.75
# A decline is named if its best split has this z. That allows for trying every split of 3 signals.
_DECLINE_Z, _SHORTEST_PART = 3.9, 0.1
_LEAST_FALL = 0.06  # in edge, points a match; it must also be half of the edge before

# The game's wording for agents never changes, so the journals of every version match these.
_REASON = re.compile(r"changed nothing: (.*?)(?:; use an id[^.]*)?\.(?: Allowed now: .*)?$")
_NOT_THERE = re.compile(
    "is not (in your squad|on the market list|on the pitch|on the bench)|no offer"
)
_MATCH_VERBS = {"SetLineup", "SetTactics", "SetMatchPlan", "Substitute", "MatchTactics"}
_TRADE_VERBS = {"MakeBid", "Scout", "ListPlayer"}
_ANSWERS = {
    DecisionKind.OFFER: {"AcceptOffer", "RejectOffer", "CounterOffer"},
    DecisionKind.CONTRACT: {"RenewContract", "ListPlayer"},
}
_KINDS = dict(
    zip(DecisionKind, ("matchdays", "stops", "offers", "contracts", "market days"), strict=True)
)


def _is_off_topic(line: Decision, before: Decision | None) -> bool:
    if line.action is None or (verb := line.action["action"]) == "Continue":
        return False
    if line.kind is DecisionKind.MARKET:  # after a signing, it is sound to put him in the team
        return verb in _MATCH_VERBS and not (before and before.signed)
    return verb not in _ANSWERS.get(line.kind, {verb})


def _trades_instead(line: Decision) -> bool:
    is_done = line.kind is DecisionKind.OFFER and line.outcome is Outcome.ACTED and not line.idle
    return is_done and line.action is not None and line.action["action"] in _TRADE_VERBS


def _is_wasted(line: Decision, params: Row) -> bool:
    """Whether an action failed, or changed nothing when it might have."""
    # To confirm a drill or a sound team before a match is a decision, though it changes nothing.
    confirms = "drill" in params or ("player_ids" in params and not line.neglected)
    confirms &= line.kind is DecisionKind.MATCHDAY
    is_failed_bid = line.result.startswith("The bid for")
    return line.outcome is Outcome.REJECTED or is_failed_bid or (line.idle and not confirms)


def marks_of(decisions: Sequence[Decision], overflowed: Collection[int]) -> Marks:
    """Return what findings need of an episode's decisions. `overflowed` holds steps."""
    rows, before, was_futile = [], None, False
    for index, line in enumerate(decisions):
        params, is_rejected = (
            (line.action or {}).get("params", {}),
            line.outcome is Outcome.REJECTED,
        )
        is_wasted, trades = _is_wasted(line, params), _trades_instead(line)
        rows.append(
            (
                *(line.step, line.kind.code),
                line.edge if line.kind is DecisionKind.MATCHDAY else np.nan,
                (line.action or {}).get("action", ""),
                *(line.outcome is Outcome.SKIPPED, is_rejected or line.action is None, is_rejected),
                any(name.endswith(("_id", "_ids")) for name in params),
                is_rejected and bool(_NOT_THERE.search(line.result)),
                *(was_futile, is_wasted and before is not None and line.action == before.action),
                is_wasted and any(line.action == x.action for x in reversed(decisions[:index])),
                *(_is_off_topic(line, before) and not trades, trades, line.step in overflowed),
            )
        )
        before, was_futile = line, is_wasted and (is_rejected or line.idle)
    return np.array(rows, _MARKS)


def reasons_of(decisions: Sequence[Decision]) -> dict[str, int]:
    """Count the reasons for which actions were rejected, with any player's id left out."""
    found = (_REASON.search(x.result) for x in decisions if x.outcome is Outcome.REJECTED)
    return dict(Counter(re.sub(r"P\d+|that id", "a player", x[1]) for x in found if x))


@remembered
def findings(runs: Runs) -> list[Row]:
    """Return a row for each bad habit of each agent, by game configuration. Sound agents have none.

    `kind` is `rejected`, `invented_ids`, `loop`, `off_topic`, `decline` or `overflow`. `sentence`
    gives the habit with its `rate`, and `address` is a decision that shows it. A decline has the
    `step` at which it begins. Unfinished episodes count, as far as they were played.
    """
    return [cell.key | row for cell in cells_of(runs) for row in Habits(cell.planned).findings()]


@remembered
def decisions_showing(runs: Runs, kind: str) -> set[tuple[str, int]]:
    """Return the episode id and step of each decision that a finding of this `kind` counts."""
    cells = (x for x in cells_of(runs) if any(x.key.items() <= y.items() for y in findings(runs)))
    return {found for cell in cells for found in Habits(cell.planned).showing(kind)}


class Habits:
    """All the decisions of one agent in one game configuration, from its rows of `Runs.seasons`."""

    def __init__(self, seasons: pd.DataFrame) -> None:
        parts = [np.frombuffer(each, _MARKS) for each in seasons["marks"]]
        self._marks: Marks = np.concatenate(parts)
        self._episodes = np.repeat(seasons["episode"].to_numpy(), list(map(len, parts)))
        self._reasons = sum(map(Counter, seasons["reasons"]), Counter[str]())
        self._events: dict[str, Marks] = {}  # for each kind that has been found

    def showing(self, kind: str) -> Iterator[tuple[str, int]]:
        if any(finding["kind"] == kind for finding in self.findings()):
            events = self._events[kind]
            yield from zip(
                self._episodes[events], self._marks["step"][events].tolist(), strict=True
            )

    def findings(self) -> Iterator[Row]:
        marks, kinds = self._marks, self._marks["kind"]
        each_kind = {name: kinds == kind.code for kind, name in _KINDS.items()}
        anywhere = {"decisions": np.ones(len(marks), bool)} | each_kind
        if marks["overflow"].any():
            words = "It ran out of context at {}"
            yield self._row(
                "overflow", words, marks["overflow"], anywhere["decisions"], "decisions"
            )
        if found := self._first_habit(marks["rejected"], anywhere):
            reason = self._reasons.most_common(1)[0][0]
            words = "Its action was rejected at {}, most often because"
            yield self._row("rejected", words, *found, f" {reason}")
        naming = {f"{x} at which it gave ids": y & marks["names_ids"] for x, y in anywhere.items()}
        if found := self._first_habit(marks["invented"], naming):
            yield self._row(
                "invented_ids", "It named a player or offer that was not there at {}", *found
            )
        business = {x: own for x, own in list(each_kind.items())[2:] if own.any()}
        *others, last = business or [""]
        whole = {" and ".join(filter(None, [", ".join(others), last])): kinds >= 2}
        offers, trades = each_kind["offers"], marks["trades"]
        only_trades = trades.sum() >= _TRADES_INSTEAD * offers.sum()
        if found := self._first_habit(
            marks["off_topic"] | (trades & only_trades), whole | business
        ):
            yield self._row("off_topic", "It did something unrelated at {}", *found)
        yield from self._decline()
        after = {"decisions that followed one": marks["after_waste"]}
        if found := self._first_habit(marks["loop"], anywhere) or self._first_habit(
            marks["repeats"], after
        ):
            yield self._row(
                "loop", "It repeated an action that failed or changed nothing at {}", *found
            )

    def _first_habit(
        self, events: Marks, scopes: dict[str, Marks]
    ) -> tuple[Marks, Marks, str] | None:
        """Find the first named set of decisions in `scopes` at which `events` are a habit.

        Returns masks of the events in that set and of the set, and its name; or None.
        """
        for name, scope in scopes.items():
            count, chances = int((events & scope).sum()), int(scope.sum())
            is_common = count > 1 and count >= _COMMON * chances
            if is_common and special.bdtrc(count - 1, chances, _SLIPS) < _SIGNIFICANCE:
                return events & scope, scope, name
        return None

    def _row(
        self, kind: str, words: str, events: Marks, scope: Marks, name: str, end: str = ""
    ) -> Row:
        rate, self._events[kind] = float(events.sum() / scope.sum()), events
        share = f"{rate:.{int(rate < 0.095)}%} of {scope.sum():,} {name}"
        if kind in ("off_topic", "loop"):
            end = (
                f", most often {Counter(self._marks['verb'][events]).most_common(1)[0][0].decode()}"
            )
        return self._finding(kind, words.format(share) + end, rate, int(events.argmax()))

    def _finding(self, kind: str, words: str, rate: float, example: int) -> Row:
        address = f"{self._episodes[example]}:{self._marks['step'][example]}"
        sentence = f"{words} (see {address})."
        return {"kind": kind, "sentence": sentence, "rate": rate, "address": address, "step": None}

    def _decline(self) -> Iterator[Row]:
        """Yield the first of these to get worse from some step on: errors, skips or edge."""
        marks = self._marks
        on_matchday = ~np.isnan(marks["edge"])
        # A sound agent skips more market days as its needs are met, so only matchdays are tested.
        signals = {
            "failed": (marks["failed"], np.ones(len(marks), bool)),
            "skipped": (marks["skipped"], on_matchday),
            "edge": (-marks["edge"], on_matchday),
        }
        for name, (bad, scope) in signals.items():
            if (step := onset(marks["step"][scope], marks["kind"][scope], bad[scope])) is None:
                continue
            later = scope & (marks["step"] >= step)
            before, after = float(bad[scope & ~later].mean()), float(bad[later].mean())
            if after - before < (max(_LEAST_FALL, -before / 2) if name == "edge" else _COMMON):
                continue
            rise = f"{after:.0%} of {{}}, up from {before:.0%}"
            words = {
                "failed": f"its action is rejected or unreadable at {rise.format('decisions')}",
                "skipped": f"it skips {rise.format('matchdays')}",
                "edge": f"its edge is {-after:+z.2f} points a match, down from {-before:+z.2f}",
            }[name]
            example, sign = int(np.where(later, bad, -np.inf).argmax()), -1 if name == "edge" else 1
            self._events["decline"] = later & (np.nan_to_num(bad) > 0)
            finding = self._finding(
                "decline", f"From about step {step}, {words}", sign * after, example
            )
            yield finding | {"step": step}
            return


def onset(steps: Marks, kinds: Marks, values: Marks) -> int | None:
    """Return the step from which `values` are significantly higher, or None if there is none.

    Each split of the steps is tested within kinds of decision (Mantel, 1963), since their mix
    changes over a season. The step is the median of the splits, weighted by their likelihoods.
    """
    length = int(steps.max(initial=0)) + 1
    excess, variance = np.zeros(length), np.zeros(length)
    for kind in np.unique(kinds):
        own, at = values[kinds == kind].astype(float), steps[kinds == kind]
        excess += np.bincount(at, own - own.mean(), length)[::-1].cumsum()[::-1]
        later = np.bincount(at, minlength=length)[::-1].cumsum()[::-1]
        variance += own.var() * later * (1 - later / len(own))
    share = np.bincount(steps, minlength=length)[::-1].cumsum()[::-1] / max(len(steps), 1)
    is_split = (variance > 1e-9) & (np.minimum(share, 1 - share) >= _SHORTEST_PART)
    z = np.where(is_split, excess / np.sqrt(np.maximum(variance, 1e-9)), 0.0).clip(0)
    if z.max() < _DECLINE_Z:
        return None
    weights = np.exp((z**2 - z.max() ** 2) / 2).cumsum()
    return int(np.searchsorted(weights, weights[-1] / 2))
