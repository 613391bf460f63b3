"""Checking what a run says of an agent: its card, its costs, and that it gave each action."""

import math
from collections.abc import Iterable

from pitch2board.game.actions import CONTINUE, Action, to_action
from pitch2board.journal.lines import Call, Charge, Decision
from pitch2board.journal.manifest import AgentCard
from pitch2board.policies.builtin import PRIVILEGED, script_named
from pitch2board.referee.referee import TRIES
from pitch2board.referee.scorer import Scorer
from pitch2board.scaffolds.definition import stored_memory
from pitch2board.settings.spec import fingerprint
from pitch2board.text.judging import action_in, notebook_in
from pitch2board.text.replies import UnreadableError

CHECKED_KINDS = ("scripted", "model")  # the others' answers are not stored, or not ours to read


def fault_in_card(label: str, card: AgentCard) -> str | None:
    """Say which field of a card contradicts its label or its `identity`, which journals hash."""
    identity, kind = card.identity, "python" if "source" in card.identity else card.kind
    if "policy" in identity or "claimed" in identity:
        kind = "scripted" if "policy" in identity else "remote"
    elif "scaffold" in identity:
        kind = identity["scaffold"] if identity["scaffold"] in ("class", "cli") else "model"
    elif "front" in identity:
        kind = "mcp" if identity["front"] in ("mcp", "inspect") else "person"
    is_named_by_us = card.is_paid and "front" not in identity
    holds = {
        "label": card.label == label,
        "kind": card.kind == kind,
        "identity": kind != "scripted" or identity.keys() == {"policy"},
        "privileged": card.privileged == (identity.get("policy") in PRIVILEGED),
        "model or scaffold": label == f"{card.scaffold}:{card.model}"
        if is_named_by_us
        else kind != "scripted" or (card.model, card.scaffold) == (None, None),
        "templates": card.templates is None
        or fingerprint(card.templates) == identity.get("prompts"),
    }
    wrong = " and ".join(name for name in holds if not holds[name])
    return f"the {wrong} of {label} in the manifest is not what played" if wrong else None


def fault_in_costs(card: AgentCard, charges: Iterable[Charge]) -> str | None:
    """Say so if a call's cost is not its tokens at a price that the agent was given."""
    right, wrong = [], []
    for charge in charges:
        price = card.prices.get(charge.model) if charge.model else card.price
        if price and charge.cost_usd is not None:
            costs = (each.cost(charge) for each in (price, *(card.earlier_prices or ())))
            if not any(math.isclose(cost, charge.cost_usd, abs_tol=1e-12) for cost in costs):
                wrong.append(charge)
            elif charge.cost_usd:
                right.append(charge.time)
    # A price that is not recorded can explain only the calls before the present price was given.
    is_earlier = len(wrong) > 1 and not (right and min(right) < max(x.time for x in wrong))
    if not wrong or (card.earlier_prices is None and is_earlier):
        return None
    return (
        f"{len(wrong):,} of the costs of {card.label} are not its tokens at its price, such as "
        f"${wrong[0].cost_usd} at decision {wrong[0].step}"
    )


class Provenance:
    """Follows one episode's replay. A script is played again, and a model's replies are reread."""

    def __init__(
        self, card: AgentCard, scorer: Scorer, seed: int, has_deadline: bool, is_version_1: bool
    ) -> None:
        self._card, self._episode = card, scorer.episode
        self._has_deadline, self._is_version_1, self._is_late = has_deadline, is_version_1, False
        self.calls: list[Call] = []
        """The calls of the decision in hand, which the replay adds as it meets them."""
        if card.kind == "scripted":
            self._script = script_named(card.identity["policy"], scorer.episode.rules, seed)

    def fault_in(self, line: Decision, action: Action | None) -> str | None:
        """Say why the agent cannot have taken `action`, or return None. Call it before playing."""
        calls, self.calls, episode = self.calls, [], self._episode
        if line.defaulted and not self._has_deadline:
            return "it is marked as defaulted, which only an entrant's move at a board can be"
        self._is_late |= bool(line.defaulted)
        if self._is_late:
            is_default = line.defaulted and line.action == CONTINUE.as_dict()
            return None if is_default else "it comes after the deadline, and is not defaulted"
        if line.seconds is not None and self._card.kind != "person":
            return "it has seconds, which only a person's decision has"
        if line.notebook is not None and self._card.kind not in ("model", "remote"):
            return "it has a notebook, and its agent has none"
        if self._card.kind == "scripted":
            if action != to_action(self._script(episode.simulation), episode.edition.action):
                return f"its action is not the one that {self._card.identity['policy']} takes"
        elif self._card.kind == "model":
            return self._fault_in_replies(line, action, calls)
        return None

    def _fault_in_replies(
        self, line: Decision, action: Action | None, calls: list[Call]
    ) -> str | None:
        if not 1 <= len(calls) <= TRIES:
            return f"it has {len(calls)} replies"
        if not (self._is_version_1 or all(call.prompt_characters for call in calls)):
            return "a call has no prompt_characters"
        *earlier, last = map(self._read, calls)
        if action is None and calls[-1].shortfall:
            last = None
        if last != action or (calls[0].prompt_characters and any(earlier)):
            return "the replies do not give that action"
        if line.notebook != notebook_in(calls, stored_memory(self._card)):
            return "the replies do not give that notebook"
        return None

    def _read(self, call: Call) -> Action | None:
        # Version 1, which stored no prompt's length, took a reply's action however the reply ended.
        if not call.prompt_characters:
            call = call.model_copy(update={"finish_reason": None})
        try:
            return action_in(call, self._episode.edition.action, stored_memory(self._card))
        except UnreadableError:
            return None
