"""Which seasons a report counts, when a cap or an interrupt has stopped the run."""

from collections.abc import Collection
from itertools import takewhile

import pandas as pd

from pitch2board.journal.manifest import Manifest


def counted_seasons(
    seasons: pd.DataFrame, manifest: Manifest, damaged: Collection[str], setting: list[str]
) -> "pd.Series[bool]":
    """Return which rows count: for agents that were stopped, only the leading complete seeds.

    An agent's setting with a failed or `damaged` episode keeps all its rows. It stays unfinished,
    so no mean leaves the failure out. `setting` names the columns that make a setting.
    """
    # A participant's game that has had no match says nothing.
    counted = seasons["participant"].isna() | seasons["finished"] | seasons["estimated"]
    if not manifest.stopped_by and counted.all():
        return counted
    failed = seasons["episode"].isin({*manifest.failed, *damaged}) & ~seasons["finished"]
    spoilt = failed.groupby([seasons[x] for x in ("agent", *setting)], dropna=False).transform(
        "any"
    )
    stopped = seasons["agent"].isin(manifest.stopped_by) & ~spoilt
    scored = (seasons["finished"] & seasons["z"].notna())[stopped]
    complete = scored.groupby(seasons["seed"], sort=False).all()
    leading = list(takewhile(lambda seed: complete[seed], complete.index))
    counted &= ~stopped | seasons["seed"].isin(leading)
    # The reference counts on the worlds where another agent does, or where none was planned.
    others = seasons["agent"] != manifest.reference
    worlds = [seasons[x] for x in (*setting, "scenario", "seed")]
    wanted, planned = (
        x.groupby(worlds, dropna=False).transform("any") for x in (counted & others, others)
    )
    return counted.where(others, wanted | ~planned)
