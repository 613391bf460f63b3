"""Scoring the journal of a board's episode, once the attempt's salt is out."""

from pathlib import Path

from pitch2board.basics.errors import InputError
from pitch2board.basics.streams import write_whole
from pitch2board.entering.wire import Told
from pitch2board.journal.episodes import read_lines
from pitch2board.journal.lines import Decision, End, Header, Line
from pitch2board.journal.manifest import salt_hash
from pitch2board.referee.scorer import Scorer, action_of
from pitch2board.settings.rules import Rules


def write_scored(unscored: Path, target: Path, rules: Rules, salt: str) -> None:
    """Play a journal's actions here, and write it with its digests, scores and seasons.

    Raises `InputError` if the board told the agent anything that the salt's world does not give.
    """
    header, *rest = read_lines(unscored)
    assert isinstance(header, Header)
    scorer = Scorer.of(header.episode.spec, rules, salt)
    lines: list[Line] = [header.model_copy(update={"salt_hash": salt_hash(salt)})]
    for line in rest:
        if isinstance(line, Decision):
            seasons = scorer.seasons_finished
            scored = (
                None
                if scorer.done
                else scorer.decide(action_of(line, scorer.episode.edition.action))
            )
            if scored:
                scored.notebook, scored.defaulted = line.notebook, line.defaulted
            if not scored or Told.of(scored) != Told.of(line):
                raise InputError(f"decision {line.step} of {unscored} is not what the salt gives")
            lines += [scored, *scorer.seasons_after(seasons)]
        else:
            lines.append(End(digest=scorer.digest) if isinstance(line, End) else line)
    write_whole(target, b"".join(line.model_dump_json().encode() + b"\n" for line in lines))
