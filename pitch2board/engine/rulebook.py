"""The rules of the game, copied into records that kernels can read."""

from functools import lru_cache

from pitch2board.jit.records import Table, packed
from pitch2board.settings.fog_rules import Fog
from pitch2board.settings.rules import Rules


@lru_cache(maxsize=16)
def pack_rules(rules: Rules) -> Table[Rules]:
    """The sections that every edition has. Callers share the record, so never write to it."""
    return packed(Rules, rules.model_dump(include=set(Rules.model_fields)))


@lru_cache(maxsize=16)
def pack_fog(fog: Fog) -> Table[Fog]:
    return packed(Fog, fog.model_dump())
