"""The files that a user's agent has read and written while it played, over all its episodes."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from pitch2board.basics.errors import InputError
from pitch2board.journal.manifest import AgentCard
from pitch2board.settings.spec import fingerprint


class FileUses:
    """One agent's record. Each line is an episode, a name, and a hash, or null for a write."""

    def __init__(self, run: Path, card: AgentCard) -> None:
        self._run, self._label = run.absolute(), card.label
        self.path = self._run / "dependencies" / f"{fingerprint(card.label, card.identity)}.jsonl"
        self._hashes: dict[str, str] = {}
        self._readers: dict[str, set[str]] = defaultdict(set)
        self._writers: dict[str, set[str]] = defaultdict(set)
        self._offset = 0

    def inputs(self) -> dict[str, str]:
        """Return the hash of everything that the agent has read and never written."""
        self._catch_up()
        return {name: x for name, x in self._hashes.items() if not self._writers.get(name)}

    def add(self, episode: str, uses: list[tuple[str, str | None]]) -> None:
        """Record an episode's uses. Raises `InputError` if one would mix or link episodes."""
        for folder in (self.path.parent, self._run / "locks"):
            folder.mkdir(exist_ok=True)
        with FileLock(self._run / "locks" / self.path.stem), self.path.open("ab") as file:
            self._catch_up()
            file.truncate(self._offset)  # drops a line that a crash has torn
            for name, content in uses:
                if problem := next(self._problems(episode, name, content), None):
                    raise InputError(f"{self._label} {problem}")
                known = (self._readers if content else self._writers)[name]
                if episode not in known and len(known) < 2:  # one of two is always another episode
                    file.write(json.dumps([episode, name, content]).encode() + b"\n")
                    self._note(episode, name, content)

    def _problems(self, episode: str, name: str, content: str | None) -> Iterator[str]:
        if (self._writers if content else self._readers)[name] - {episode}:
            yield (
                f"reads {name}, which another of its episodes writes, so its score would depend on "
                "their order. An agent that learns between episodes needs --practice. If the file "
                "has no effect on play, name it in the class's `caches`; and give scratch files a "
                "name of their own, as `tempfile` does"
            )
        if content and not self._writers[name] and self._hashes.get(name, content) != content:
            yield (
                f"has played with another {name}; restore it, use another --out, or give the "
                "changed agent a new name. If the file has no effect on play, name it in the "
                "class's `caches`. An agent that learns between episodes needs --practice"
            )

    def _catch_up(self) -> None:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._offset)
            *lines, _torn = file.read().split(b"\n")
        for line in lines:
            self._offset += len(line) + 1
            try:
                self._note(*json.loads(line))
            except (ValueError, TypeError):
                raise InputError(f"{self.path} is damaged; restore it, or delete it") from None

    def _note(self, episode: str, name: str, content: str | None) -> None:
        (self._readers if content else self._writers)[name].add(episode)
        if content:
            self._hashes.setdefault(name, content)


def with_file_uses(card: AgentCard, run: Path) -> AgentCard:
    """Return `card`, with the files that its agent has read in the run among its dependencies."""
    if card.kind not in ("python", "class") or not (read := FileUses(run, card).inputs()):
        return card
    return card.model_copy(update={"depends_on": read | card.depends_on})
