"""An agent's memory of the evidence that `fog` shows only once."""

from collections import deque
from typing import NamedTuple

from pitch2board.engine.football import ROUNDS
from pitch2board.game.core.evidence import Advice
from pitch2board.game.core.fog_projection import KEPT, ONCE
from pitch2board.game.core.view import NoticeRow, View
from pitch2board.jit.records import Table, as_array, as_bytes, from_bytes
from pitch2board.jit.unpacking import unpack


class _Sight(NamedTuple):
    step: int
    matchdays: int
    squad: list[int]
    styles: tuple[int, ...]
    style_reading: int
    over_ovr: dict[int, int]
    notices: list[NoticeRow]


class Recollection:
    """Remembers the match reports and notices in the views that are passed to `see`, in order.

    Each view is kept for `span` matchdays, or forever if `span` is None.
    """

    def __init__(self, span: int | None = None) -> None:
        self._span = span
        self._sights: deque[_Sight] = deque()

    def see(self, views: Table[View]) -> None:
        view = unpack(views)
        if self._sights and self._sights[-1].step == view.step:
            return
        report, now = view.fog.report, view.season * ROUNDS + view.rounds_played
        self._sights.append(
            _Sight(
                view.step,
                now,
                [player.number for player in view.squad[: view.squad_count]],
                tuple(report.styles),
                report.style_reading,
                {row.number: row.rating - row.ovr for row in report.ratings[: report.rating_count]},
                list(view.fog.notices[: view.fog.notice_count]),
            )
        )
        while self._span is not None and now - self._sights[0].matchdays > self._span:
            self._sights.popleft()

    def recalled(self, views: Table[View]) -> Table[View]:
        """Return a copy of the latest view, with the remembered records and open notices added.

        The copy is laid out as at knowledge level `kept`. It is unchanged unless the level is
        `once`.
        """
        views = from_bytes(View, as_bytes(views).copy())
        fog, last = as_array(views)["fog"][0], self._sights[-1]
        if not fog["on"] or fog["knowledge"] != ONCE:
            return views
        players: dict[int, tuple[int, int]] = {}
        notices: dict[int, NoticeRow] = {}
        for sight in self._sights:
            ours, theirs = sight.styles
            for pair, sign in (((ours, theirs), 1), ((theirs, ours), -1)) if ours != theirs else ():
                fog["pairings"]["count"][pair] += 1
                fog["pairings"]["total"][pair] += sign * sight.style_reading
            players = {number: players.get(number, (0, 0)) for number in sight.squad}
            for number in sight.over_ovr.keys() & players.keys():
                count, total = players[number]
                players[number] = count + 1, total + sight.over_ovr[number]
            notices |= {row.match: row for row in sight.notices}
        standing = [
            row
            for match, row in sorted(notices.items())
            if match >= last.matchdays and row.advice != Advice.WITHDRAWN
        ]
        fog["knowledge"], fog["squad"]["readings"][: len(players)] = KEPT, list(players.values())
        fog["notice_count"], fog["notices"][: len(standing)] = len(standing), standing
        return views
