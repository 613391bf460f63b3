"""The rules of the game, copied into records that kernels can read."""

from functools import lru_cache

from pitch2board.jit.records import Table, packed
from pitch2board.settings.fog_rules import Fog
from pitch2board.settings.rules import Rules


@lru_cache(maxsize=16)
def pack_rules(rules: Rules) -> Table[Rules]:
    """Return the rule sections common to all editions, as a numpy record that kernels can read.

    The record is cached and shared between callers, so never write to it.
    """
    return packed(Rules, rules.model_dump(include=set(Rules.model_fields)))


@lru_cache(maxsize=16)
def pack_fog(fog: Fog) -> Table[Fog]:
    return packed(Fog, fog.model_dump())
