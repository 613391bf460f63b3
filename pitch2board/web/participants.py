"""The participants in a study."""

import unicodedata
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from pitch2board.basics.errors import InputError
from pitch2board.basics.streams import write_whole
from pitch2board.settings.spec import fingerprint

LONGEST_NAME, MOST_PARTICIPANTS = 40, 1000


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
        if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
            raise InputError(f"A name has 1 to {LONGEST_NAME} printable characters.")
        if any(one.name.casefold() == name.casefold() for one in self.everyone):
            raise InputError(
                "That name is taken. If it is yours, open the link that you were given."
            )
        if len(self.everyone) >= MOST_PARTICIPANTS:
            raise InputError("This study is full.")
        new = Participant(name=name, number=len(self.everyone), key_hash=fingerprint(key))
        write_whole(self._path, _PARTICIPANTS.dump_json([*self.everyone, new], indent=1))
        self.everyone.append(new)
