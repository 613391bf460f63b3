"""A study's design: which games each participant is dealt. It is fixed once anyone has joined."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from pitch2board.analysis.wording import ranges_text
from pitch2board.basics.errors import InputError
from pitch2board.basics.streams import write_whole
from pitch2board.settings.spec import SOLO_SETTINGS, EpisodeSpec


class Design(BaseModel):
    specs: list[EpisodeSpec]
    """Every world of the track, in every setting."""
    games: int
    """How many of the worlds each participant plays."""

    @classmethod
    def of(cls, specs: list[EpisodeSpec], each: int | None) -> Self:
        worlds = len(set(map(_world_of, specs)))
        return cls(specs=list(dict.fromkeys(specs)), games=min(each or worlds, worlds))

    def dealt_to(self, participant: int, begun: list[EpisodeSpec]) -> list[EpisodeSpec]:
        """Return a participant's games in order, starting with those that they have `begun`.

        Nobody meets a world twice, since the first game would give its secrets away. The settings
        take turns, and over the participants each world comes equally often in each.
        """
        by_world: dict[Any, list[EpisodeSpec]] = {}
        for spec in self.specs:
            by_world.setdefault(_world_of(spec), []).append(spec)
        worlds, met = list(by_world.values()), set(map(_world_of, begun))
        shift = sum(divmod(participant, len(worlds)))
        dealt = (
            worlds[index][(place + shift) % len(worlds[index])]
            for place, index in enumerate(balanced_order(len(worlds), participant))
        )
        new = [spec for spec in dealt if _world_of(spec) not in met]
        return [*begun, *new[: max(self.games - len(begun), 0)]]

    def keep(self, run: Path, begun: list[EpisodeSpec], has_people: bool) -> None:
        """Store the design in the run. Raises `InputError` if people have joined under another.

        `begun` are the participants' games so far, which are all that version 2 stored.
        """
        path = run / "study.json"
        try:
            first = Design.model_validate_json(path.read_bytes()) if path.exists() else None
        except ValidationError:
            raise InputError(f"{path} is damaged; delete it, and give the first settings") from None
        if has_people and (first not in (None, self) or not set(begun) <= set(self.specs)):
            games = f", with --games {first.games}" if first else ""
            raise InputError(
                f"people have joined the study in {run} under other settings: "
                f"{_described(first.specs if first else begun)}{games}. Give those, or a new --out"
            )
        write_whole(path, self.model_dump_json().encode())


def _world_of(spec: EpisodeSpec) -> tuple[Any, ...]:
    return spec.scenario, spec.seed


def _described(specs: list[EpisodeSpec]) -> str:
    levels = {
        name: ",".join(dict.fromkeys(str(getattr(spec, name)) for spec in specs))
        for name in SOLO_SETTINGS
        if getattr(specs[0], name) is not None
    }
    levels["seed"] = ranges_text(spec.seed for spec in specs)
    return ", ".join(f"{name} {text}" for name, text in levels.items())


def balanced_order(count: int, participant: int) -> list[int]:
    """Return the order, as indices, in which a participant plays `count` worlds.

    The order is a row of a Williams design. Over `count` participants, or twice as many if `count`
    is odd, each world comes equally often in each position and after each other world.
    """
    steps = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    row = [(participant + step) % count for step in steps]
    return row[::-1] if count % 2 and participant // count % 2 else row
