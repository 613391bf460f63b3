"""Estimates hidden player abilities, and which play style beats which, from match reports."""

from typing import Any

from pitch2board.sim.engine.football import STYLE_COUNT, grow, rounded
from pitch2board.sim.engine.squads import index_of
from pitch2board.sim.engine.state import times_used
from pitch2board.sim.fog.projection import TOLD, advice_for
from pitch2board.sim.fog.rules import Fog, StyleRules
from pitch2board.sim.fog.world import STYLE_TABLES
from pitch2board.sim.jit import Table, entry, kernel
from pitch2board.sim.rules import Rules
from pitch2board.sim.scripts.expert import style_belief
from pitch2board.sim.seat.state import IN_MATCH, MATCHDAY
from pitch2board.sim.seat.view import View

_HABIT_AGAIN = 0.08  # rating points that one more use of a style is taken to cost later


@entry
def believe(views: Table[View], fogs: Table[Fog], rules: Table[Rules], curiosity: float) -> None:
    """Overwrite player ratings (`views`) and play-style advantages (`rules`) with estimates.

    `curiosity` is the exploration bonus: the rating points added for each point of uncertainty.
    """
    view, fog = views[0], fogs[0]
    curiosity *= view.decision == MATCHDAY
    _believe_styles(view, fog.styles, rules[0], curiosity)
    prior = fog.ability.error_sd * fog.ability.error_sd
    noise = fog.ability.rating_sd * fog.ability.rating_sd
    for index in range(view.squad_count):
        player, known = view.squad[index], view.fog.squad[index]
        weight = prior / (noise + prior * known.readings.count)
        hope = curiosity * fog.ability.error_sd * noise / (noise + prior * known.readings.count)
        guess = player.ovr + rounded(weight * known.readings.total + hope)
        player.ovr = known.true_ovr if view.fog.knowledge == TOLD else guess
    if view.decision == MATCHDAY:
        _heed(view, fog)
    if view.decision == IN_MATCH:
        for line in view.live.field[: view.live.field_count]:
            line.ovr = view.squad[index_of(view.squad, line.number)].ovr
        for line in view.live.bench[: view.live.bench_count]:
            line.ovr = view.squad[index_of(view.squad, line.number)].ovr


@kernel
def _heed(view: View, fog: Fog) -> None:
    """Adjust the shown ratings for advice to rest or start a player, and for overused tactics."""
    for player in view.squad[: view.squad_count]:
        player.ovr += int(advice_for(view, player.number) * fog.notices.swing)
    for style in range(STYLE_COUNT):
        uses = times_used(view.history.results[: view.history.count], style)
        view.style_fit[style] -= rounded(10.0 * (fog.styles.habit_cost[uses] + _HABIT_AGAIN * uses))


@kernel
def _negative_log_likelihood(view: View, styles: StyleRules, table: int) -> float:
    """Return the match reports' negative log-likelihood under one who-beats-whom style table."""
    total = 0.0
    for style in range(STYLE_COUNT):
        for other in range(style):
            readings = view.fog.pairings[style][other]
            edge = styles.edge * STYLE_TABLES[table, style, other]
            total += edge * (0.5 * edge * readings.count - 0.1 * readings.total)
    return total / (styles.reading_sd * styles.reading_sd)


@kernel
def _believe_styles(view: View, styles: StyleRules, rules: Rules, curiosity: float) -> None:
    """Estimate each play style's advantage over each other one, and write it into `rules`.

    The estimate is the likelihood-weighted mean over all possible tables of which style beats
    which. Uncertain styles also get an exploration bonus, in `view.style_fit`. If the agent is
    shown the true table, that is used instead. Nothing is estimated outside match decisions.
    """
    matchup: Any = rules.tactics.matchup
    for style in range(STYLE_COUNT):
        for other in range(STYLE_COUNT):
            matchup[style][other] = max(0.1 * view.fog.edges[style][other], 0.0)
    if view.fog.knowledge == TOLD or not (view.decision == MATCHDAY or view.decision == IN_MATCH):
        return
    least, total = 1e18, 0.0
    for table in range(len(STYLE_TABLES)):
        least = min(least, _negative_log_likelihood(view, styles, table))
    for table in range(len(STYLE_TABLES)):
        weight = grow(max(least - _negative_log_likelihood(view, styles, table), -12.0))
        total += weight
        for style in range(STYLE_COUNT):
            for other in range(STYLE_COUNT):
                matchup[style][other] += weight if STYLE_TABLES[table, style, other] > 0 else 0.0
    for style in range(STYLE_COUNT):
        doubt = 0.0
        for other in range(STYLE_COUNT):
            wins, losses = matchup[style][other] / total, matchup[other][style] / total
            doubt += style_belief(view, other) * (wins + losses - (wins - losses) * (wins - losses))
        view.style_fit[style] += rounded(10.0 * curiosity * styles.edge * doubt)
    for style in range(STYLE_COUNT):
        for other in range(STYLE_COUNT):
            matchup[style][other] *= styles.edge / total
