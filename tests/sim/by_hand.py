"""Tiny states for calling kernels from Python. Whatever is not given is zero, rules included."""

from pitch2board.sim.engine.football import ELEVEN, PLACES
from pitch2board.sim.engine.state import Match
from pitch2board.sim.jit.records import allocate
from pitch2board.vocabulary import POSITIONS

GK, CB, FB, DM, CM, AM, WG, ST = map(POSITIONS.index, "GK CB FB DM CM AM WG ST".split())
F442, F433 = 0, 1


def fill(record, **values):
    """A dict fills a nested record, and one number fills a whole list."""
    for name, value in values.items():
        if isinstance(value, dict):
            fill(record[name], **value)
        else:
            record[name] = value
    return record


def blank(layout, **values):
    return fill(allocate(layout)[0], **values)


def kick_off(bench=(), **values):
    """Two sides of fresh 70s in 4-4-2, with a bench of (position, rating).

    Places and lines of the sheet are GK 0, CB 1-2, FB 3-4, CM 5-6, WG 7-8 and ST 9-10. The bench
    starts at line 11, and a player's row is 100 more than his line.
    """
    match = blank(Match, **values)
    players = [*((position, 70) for position in PLACES[F442]), *bench]
    for side in match.sides:
        fill(side, formation=F442, men=ELEVEN, headcount=len(players), field=range(ELEVEN))
        for line, (position, rating) in enumerate(players):
            fill(side.sheet[line], row=100 + line, position=position, rating=rating)
            fill(side.sheet[line], energy=100, drain=1, used=line < ELEVEN)
    return match
