"""Decision addresses, such as `3fa9c1d27e:41`: an episode's id, then the decision's step."""

import re

from pitch2board.basics.errors import InputError
from pitch2board.journal.manifest import Manifest, PlannedEpisode

_ADDRESS = re.compile(r"([0-9a-f]{4,16})\s*:\s*(\d{1,9})")
_WHERE = "The ids are in the column episode of p2b report --format csv"


def address_of(episode: PlannedEpisode, step: int) -> str:
    return f"{episode.id}:{step}"


def parts_of(address: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(str(address).strip(" \t\r\n\"'`,.").lower())
    if not found:
        raise InputError(
            f"{address!r:.60} is not an address; one looks like 3fa9c1d27e:41, "
            f"an episode's id and a step. {_WHERE}"
        )
    return found[1], int(found[2])


def resolved(manifest: Manifest, address: str) -> tuple[PlannedEpisode, int]:
    """Return the episode and step that `address` names. A unique prefix of the id is enough."""
    start, step = parts_of(address)
    episodes = [episode for episode in manifest.episodes if episode.id.startswith(start)]
    if len(episodes) != 1:
        count = "several episodes have an id that starts" if episodes else "no episode has the id"
        raise InputError(f"in this run, {count} {start}. {_WHERE}")
    return episodes[0], step
