"""The places where an edition can add to the text that agents are shown."""

from pitch2board.game.observation import Observation

Cells = dict[str, tuple[object, ...]]


class Additions:
    """Adds nothing, as in `classic`. An edition names its own subclass as its `text_class`."""

    def __init__(self, seen: Observation) -> None:
        self.seen = seen

    def after_news(self) -> tuple[str, ...]:
        return ()

    def after_plan(self) -> str:
        return ""

    def after_ovr(self) -> tuple[str, Cells]:
        """More columns for the squad, and their cells by player's id."""
        return "", {}

    def market_title(self) -> str:
        return "MARKET"

    def after_market(self) -> tuple[str, ...]:
        return ()

    def obstacles(self) -> dict[str, str | None]:
        """By player's id, what stands in the way of a deal for him."""
        return {}
