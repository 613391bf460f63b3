"""What the world remembers of events: the digest, and news for the managed club."""

from pitch2board.engine.rng import mix
from pitch2board.engine.state import MAX_NEWS, Headline, World
from pitch2board.jit import kernel


@kernel
def witness(world: World, subject: int, detail: int) -> None:
    """Fold an event into the digest, the running hash that proves a replay."""
    world.digest = mix(mix(world.digest, subject), detail)


@kernel
def announce(world: World, club: int, kind: Headline, player_number: int, amount: int) -> None:
    if club == world.managed and world.news_count < MAX_NEWS:
        item = world.news[world.news_count]
        item.kind = kind.value
        item.player = player_number
        item.amount = amount
        world.news_count += 1
