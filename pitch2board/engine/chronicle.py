"""Records events in the world's digest (a running hash) and in the managed clubs' news."""

from pitch2board.engine.offices import is_managed, office_of
from pitch2board.engine.rng import mix
from pitch2board.engine.state import MAX_NEWS, Headline, World
from pitch2board.jit import kernel


@kernel
def witness(world: World, subject: int, detail: int) -> None:
    """Mix an event into the world's digest, the running hash used to verify a replayed game."""
    world.digest = mix(mix(world.digest, subject), detail)


@kernel
def announce(world: World, club: int, kind: Headline, player_number: int, amount: int) -> None:
    """Add a news item for a club's agent. Does nothing for a rival club, or if the list is full."""
    if is_managed(world, club) and office_of(world, club).news_count < MAX_NEWS:
        office = office_of(world, club)
        item = office.news[office.news_count]
        item.kind = kind.value
        item.player = player_number
        item.amount = amount
        office.news_count += 1
