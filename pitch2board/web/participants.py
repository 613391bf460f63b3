"""Who takes part in a study, and the order in which each is dealt the worlds."""

import unicodedata
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from pitch2board.basics.errors import InputError
from pitch2board.basics.listening import new_token
from pitch2board.basics.streams import write_whole
from pitch2board.settings.spec import fingerprint

LONGEST_NAME, MOST_PARTICIPANTS = 40, 1000


class Participant(BaseModel):
    name: str
    number: int
    key_hash: str


_PARTICIPANTS = TypeAdapter(list[Participant])


class Register:
    """It is kept in the run folder, so a restart knows everyone again."""

    def __init__(self, run: Path) -> None:
        self._path = run / "participants.json"
        try:
            self._all = (
                _PARTICIPANTS.validate_json(self._path.read_bytes()) if self._path.exists() else []
            )
        except ValidationError:
            raise InputError(f"{self._path} is damaged; restore it from a copy") from None

    def holder_of(self, key: str) -> Participant | None:
        return next((one for one in self._all if one.key_hash == fingerprint(key)), None)

    def enrol(self, given: str, key: str | None = None) -> str:
        """Returns the key to their games."""
        name = " ".join(unicodedata.normalize("NFC", given).split())
        if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
            raise InputError(f"A name has 1 to {LONGEST_NAME} printable characters.")
        if any(one.name.casefold() == name.casefold() for one in self._all):
            raise InputError(
                "That name is taken. If it is yours, open the link that you were given."
            )
        if len(self._all) >= MOST_PARTICIPANTS:
            raise InputError("This study is full.")
        key = key or new_token()
        joined = [
            *self._all,
            Participant(name=name, number=len(self._all), key_hash=fingerprint(key)),
        ]
        write_whole(self._path, _PARTICIPANTS.dump_json(joined, indent=1))
        self._all = joined
        return key


def balanced_order(count: int, participant: int) -> list[int]:
    """A row of a Williams design. Over `count` participants each world comes once in
    each place, and follows each other equally often; for an odd count, over twice as many.
    """
    steps = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    row = [(participant + step) % count for step in steps]
    return row[::-1] if count % 2 and participant // count % 2 else row
