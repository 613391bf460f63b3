"""The places where an edition can add to the text that agents are shown."""

from pitch2board.game.observation import Observation

Cells = dict[str, tuple[object, ...]]


class Additions:
    """Hooks through which an edition adds to the text of an observation.

    This base class adds nothing, as in `classic`. An edition names a subclass as its `text_class`.
    """

    def __init__(self, seen: Observation) -> None:
        self.seen = seen

    def after_news(self) -> tuple[str, ...]:
        return ()

    def after_plan(self) -> str:
        return ""

    def after_ovr(self) -> tuple[str, Cells]:
        """Return the headings of extra squad columns after `ovr`, and their cells by player id."""
        return "", {}

    def market_title(self) -> str:
        return "MARKET"

    def after_market(self) -> tuple[str, ...]:
        return ()

    def obstacles(self) -> dict[str, str | None]:
        """Return, by player id, the reason that a deal for the player is blocked, or None."""
        return {}
