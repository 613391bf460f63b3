"""What passes between a person's decisions: what they would skip, and what has happened."""

from collections.abc import Iterable, Sequence

from pitch2board.basics.printable import counted
from pitch2board.basics.vocabulary import DecisionKind
from pitch2board.game.episode import Episode
from pitch2board.game.observation import Observation
from pitch2board.journal.lines import Decision
from pitch2board.screens.screen import screen_of
from pitch2board.screens.sections import Section


class Recap:
    """Says what has happened since the last decision outside a match."""

    def __init__(
        self, episode: Episode, decisions: Sequence[Decision], shown: Iterable[Observation]
    ) -> None:
        """`decisions` is the game's own growing list, and `shown` what was seen at each so far."""
        self._episode, self._decisions = episode, decisions
        self._before: Observation | None = None
        for seen in shown:
            self.leave(seen)

    def leave(self, seen: Observation) -> None:
        """Remember a decision that is being taken. Stops in a match show no market to compare."""
        if not seen.live_match:
            self._before = seen

    def sections(self) -> list[Section]:
        screen = screen_of(self._episode)
        news = screen.news(None if screen.seen.live_match else self._before)
        return [*news, Section("The market", lines=self._lost(screen.seen))]

    def is_quiet(self) -> bool:
        """Whether this is a market day with no news, which a person who is waiting skips."""
        seen = self._episode.observe()
        return seen.decision is DecisionKind.MARKET and not (seen.news or self._lost(seen))

    def _lost(self, seen: Observation) -> list[str]:
        """Say which scouted or bid-for players have left the list, unless the news says so."""
        if (before := self._before) is None or seen.live_match or seen.done:
            return []
        chosen = (self._decisions[before.step].action or {}).get("params", {}).get("player_id")
        patience = self._episode.rules.market.patience
        owned = {p.id for p in seen.squad}
        followed = [
            p
            for p in before.market
            if p.player_id == chosen or p.scouting or p.asking_price or p.patience < patience
            if p.player_id not in owned
        ]
        listed, news = {p.player_id for p in seen.market}, " ".join(seen.news)
        lines = [
            f"{p.player_name} has gone from the market, so you cannot bid for him."
            for p in followed
            if p.player_id not in listed and f"{p.player_name} is off the market" not in news
        ]
        if followed and before.transfer_window_open and not seen.transfer_window_open:
            lines.insert(0, "The window has closed, so scouts' reports and prices have lapsed.")
        return lines


def market_days(episode: Episode) -> int:
    """Return how many market days waiting can skip: today, and the rest before the next match."""
    seen = episode.observe()
    days = min([seen.window_days_left, *(fixture.days for fixture in seen.fixtures)])
    return len(range(0, days, episode.rules.calendar.market_interval))


def forgone(episode: Episode) -> str:
    """Say what a person gives up by continuing or waiting. Empty on a matchday."""
    seen = episode.observe()
    if seen.decision is DecisionKind.CONTRACT:
        return "Continue does not renew him. Unless you do so later, he leaves for nothing in June."
    for offer in seen.offers:
        if offer.offer_id == seen.subject_id:
            return f"Continue leaves the offer to lapse within {counted(offer.days_left, 'day')}."
    if seen.decision is not DecisionKind.MARKET:
        return ""
    return (
        "Each market day is one chance to scout or bid, and Continue gives up today's. Waiting "
        f"gives up every one until there is news: up to {market_days(episode)}, which is all that "
        f"are left before the next match.{' Open offers may lapse.' if seen.offers else ''}"
    )
