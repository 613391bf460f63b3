"""A study of human players: which games each is given, who has joined, and their web site."""

import asyncio
import hashlib
import unicodedata
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, TypeAdapter, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pitch2board.analysis.runs import HUMANS
from pitch2board.analysis.wording import ranges_text
from pitch2board.apps.web.forms import field, form_of
from pitch2board.apps.web.games import Games
from pitch2board.apps.web.playing import GameSite, Visitor
from pitch2board.apps.web.server import page, redirect
from pitch2board.inputs import InputError
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.manifest import AgentCard
from pitch2board.output import write_whole
from pitch2board.runs.plan import check_unlisted_journals
from pitch2board.runs.solo import Venue
from pitch2board.runs.tracks import Track
from pitch2board.serving import new_token
from pitch2board.sim.spec import SOLO_SETTINGS, EpisodeSpec, fingerprint

_LONGEST_NAME, _MOST_PARTICIPANTS = 40, 1000

# A participant's cookie has this name and their tag, so people and studies can share a browser.
_COOKIE = "p2b_player"
_KEY_DIGITS = len(new_token())
_A_YEAR = 365 * 24 * 3600  # seconds
_PATIENCE_SECONDS = 1  # for a command such as `evaluate`, which holds the run's lock for long


class Design(BaseModel):
    specs: list[EpisodeSpec]
    """Every game on offer: each world (a scenario and a seed) in each setting, such as a tier."""
    games: int
    """How many of the worlds each participant plays."""

    @classmethod
    def of(cls, specs: list[EpisodeSpec], each: int | None) -> Self:
        worlds = len(set(map(_world_of, specs)))
        return cls(specs=list(dict.fromkeys(specs)), games=min(each or worlds, worlds))

    def dealt_to(self, participant: int, begun: list[EpisodeSpec]) -> list[EpisodeSpec]:
        """Return a participant's games in order, starting with those that they have `begun`.

        Nobody plays a world twice, as the first game would reveal its hidden facts. Game options
        rotate, so that across participants each world is played equally often with each.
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
        """Save the study's design, or raise `InputError` if people have joined a different one.

        `begun`, the participants' games so far, are checked too, as version 2 saved no design.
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


class Participant(BaseModel):
    name: str
    number: int
    key_hash: str

    @property
    def tag(self) -> str:
        """A short public id, which differs between studies and gives no access."""
        return self.key_hash[:8]


_PARTICIPANTS = TypeAdapter(list[Participant])


class Register:
    """A study's list of participants, stored in the run folder so that it survives a restart."""

    def __init__(self, run: Path) -> None:
        self._path = run / "participants.json"
        stored = self._path.read_bytes() if self._path.exists() else b"[]"
        try:
            self.everyone = _PARTICIPANTS.validate_json(stored)
        except ValidationError:
            raise InputError(f"{self._path} is damaged; restore it from a copy") from None

    def holder_of(self, key: str) -> Participant | None:
        wanted = fingerprint(key)
        return next((one for one in self.everyone if one.key_hash == wanted), None)

    def enrol(self, given: str, key: str) -> None:
        """Add a participant with the name `given`, whose games the secret `key` will open.

        Raises `InputError` if the name is invalid or taken, or the study is full.
        """
        name = " ".join(unicodedata.normalize("NFC", given).split())
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            raise InputError(f"A name has 1 to {_LONGEST_NAME} printable characters.")
        if any(one.name.casefold() == name.casefold() for one in self.everyone):
            raise InputError(
                "That name is taken. If it is yours, open the link that you were given."
            )
        if len(self.everyone) >= _MOST_PARTICIPANTS:
            raise InputError("This study is full.")
        new = Participant(name=name, number=len(self.everyone), key_hash=fingerprint(key))
        write_whole(self._path, _PARTICIPANTS.dump_json([*self.everyone, new], indent=1))
        self.everyone.append(new)


class Study(GameSite):
    """The web site of a study of human players. `each` is games per person, or None for all."""

    def __init__(self, venue: Venue, track: Track, each: int | None) -> None:
        """Set up the study's run folder, so that bad settings are refused before anyone joins."""
        plan = venue.plan_for(track)
        self._design = Design.of([episode.spec for episode in plan.manifest.episodes], each)
        self._register = Register(venue.out)
        nothing_yet = plan.manifest.model_copy(update={"episodes": []})
        with plan.folder.claimed():
            check_unlisted_journals(replace(plan, manifest=nothing_yet))
            begun = plan.folder.extended_by(nothing_yet).episodes
            labels = {_card_of(one).label for one in self._register.everyone}
            self._design.keep(venue.out, [e.spec for e in begun if e.agent in labels], bool(labels))
            plan.folder.extend(nothing_yet)
        self._venue = replace(venue, patience=_PATIENCE_SECONDS)
        self._playing, self._opening = dict[int, Games](), asyncio.Lock()

    def _known_to(self, request: Request) -> list[tuple[Participant, str]]:
        """Return the participants who have played in this browser, with their keys."""
        keys = (key for name, key in request.cookies.items() if name.startswith(_COOKIE))
        return [(who, key) for key in keys if (who := self._register.holder_of(key))]

    def visitor_of(self, request: Request) -> Visitor | None:
        """Return the participant whom the URL names, or None if the browser lacks their cookie."""
        wanted = request.query_params.get("who")
        held = [(who, key) for who, key in self._known_to(request) if who.tag == wanted]
        if not held:
            return None
        who, key = held[0]
        if who.number not in self._playing:
            card, run = _card_of(who), RunFolder(self._venue.out).read_manifest()
            begun = [episode.spec for episode in run.episodes if episode.agent == card.label]
            specs = self._design.dealt_to(who.number, begun)
            self._playing[who.number] = Games(self._venue, card, specs)
        return Visitor(self._playing[who.number], who.name, who.tag, key)

    def admits(self, request: Request) -> bool:
        keys = (request.url.path.removeprefix("/return/"), *request.cookies.values())
        return any(map(self._register.holder_of, keys))

    def routes(self) -> list[Route]:
        own = [
            Route("/join", self._join, methods=["GET", "POST"]),
            Route("/return/{key}", self._return),
        ]
        return super().routes() + own

    def close(self) -> None:
        for games in self._playing.values():
            with suppress(OSError):
                games.close()

    async def _join(self, request: Request) -> Response:
        """Show the form for joining the study, or enrol the participant who submitted it.

        The new key is a hash of the name and a secret in the form, so a double click enrols one
        person once, and a form that is used again under another name enrols a second person.
        """
        form, refusal = await form_of(request), None
        if len(key := field(form, "key")) == _KEY_DIGITS and key.isascii() and key.isalnum():
            key = hashlib.sha256((key + field(form, "name")).encode()).hexdigest()[:_KEY_DIGITS]
            try:
                if not self._register.holder_of(key):
                    self._register.enrol(field(form, "name"), key)
                return self._admitted(request, key)
            except InputError as error:
                refusal = str(error)
        facts = {"key": new_token(), "count": self._design.games, "longest": _LONGEST_NAME}
        facts["known"] = [who for who, _ in self._known_to(request)]
        return page(request, "join", 422 if refusal else 200, refusal=refusal, **facts)

    async def _return(self, request: Request) -> Response:
        return self._admitted(request, request.path_params["key"])

    def _admitted(self, request: Request, key: str) -> Response:
        if (who := self._register.holder_of(key)) is None:
            raise HTTPException(404, "That link is not a participant's.")
        response = redirect(request, f"?who={who.tag}")
        request.scope["access"].remember(response, f"{_COOKIE}_{who.tag}", key, _A_YEAR)
        return response


def _card_of(who: Participant) -> AgentCard:
    identity = {"front": "web", "among": HUMANS}
    return AgentCard(label=f"human:{who.name}", kind="person", identity=identity)
