"""Invitations. Each lets one agent make a number of attempts, and keeps only its token's hash."""

import re
import secrets

from pydantic import BaseModel

from pitch2board.basics.errors import InputError, unknown
from pitch2board.basics.listening import new_token
from pitch2board.basics.vocabulary import squash
from pitch2board.board.folder import Board, read_record, write_record
from pitch2board.entering.wire import checked_name, commitment_to

BASELINE = "baseline"  # the entrant's name for the scripts
_TOKEN = re.compile(r"p2b_([0-9a-f]{10})_[0-9a-f]{48}")


class Invitation(BaseModel):
    id: str
    name: str
    attempts: int
    token_sha256: str
    revoked: bool = False


def entrants_name(given: str) -> str:
    if squash(name := checked_name(given)) == BASELINE:
        raise InputError(f"the name {BASELINE} belongs to the scripts; choose another")
    return name


def invite(board: Board, name: str, attempts: int) -> str:
    """Store a new invitation, and return its token."""
    token = f"p2b_{(identifier := new_token()[:10])}_{new_token()}"
    own = {"id": identifier, "name": entrants_name(name), "token_sha256": commitment_to(token)}
    _store(board, Invitation(attempts=attempts, revoked=False, **own))
    return token


def invitations_of(board: Board) -> list[Invitation]:
    return [read_record(Invitation, path) for path in sorted(board.path.glob("invitations/*.json"))]


def revoke(board: Board, given: str) -> int:
    """Revoke every invitation with this name or id, and return how many there are."""
    every = invitations_of(board)
    if not (found := [each for each in every if given in (each.name, each.id)]):
        raise unknown("entrant", given, dict.fromkeys(each.name for each in every))
    for invitation in found:
        _store(board, invitation.model_copy(update={"revoked": True}))
    return len(found)


def invitation_for(board: Board, token: str) -> Invitation | None:
    if not (parts := _TOKEN.fullmatch(token)):
        return None
    if not (path := board.path / "invitations" / f"{parts[1]}.json").exists():
        return None
    invitation = read_record(Invitation, path)
    return (
        invitation
        if secrets.compare_digest(commitment_to(token), invitation.token_sha256)
        else None
    )


def _store(board: Board, invitation: Invitation) -> None:
    write_record(invitation, board.path / "invitations" / f"{invitation.id}.json")
