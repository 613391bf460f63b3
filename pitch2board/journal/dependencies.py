"""The files that a user's agent has read and written while it played, over all its episodes."""

import fnmatch
import json
from collections import defaultdict
from pathlib import Path

from pitch2board.inputs import InputError
from pitch2board.journal.episodes import locked
from pitch2board.journal.manifest import AgentCard
from pitch2board.sim.spec import fingerprint


class FileUses:
    """The log, in a run, of the files that one agent's own code has opened.

    Each line holds an episode, a path, and the file's hash, or null for a write. A path with `*`
    stands for a folder's listing.
    """

    def __init__(self, run: Path, card: AgentCard) -> None:
        self._run, self._label = run.absolute(), card.label
        self.path = self._run / "dependencies" / f"{fingerprint(card.label, card.identity)}.jsonl"
        self._hashes: dict[str, str] = {}
        # The episodes of all the run's agents, since a cache may link two models.
        self._readers: dict[str, set[str]] = defaultdict(set)
        self._writers: dict[str, set[str]] = defaultdict(set)
        self._offsets: dict[Path, int] = defaultdict(int)

    def inputs(self) -> dict[str, str]:
        """Return the hash of everything that the agent has read, and no episode has written."""
        self._catch_up()
        return {name: x for name, x in self._hashes.items() if not self._is_written(name)}

    def add(self, episode: str, uses: list[tuple[str, str | None]]) -> None:
        """Log an episode's (path, hash) pairs. Raises if a file was edited or episodes share it."""
        for folder in (self.path.parent, self._run / "locks"):
            folder.mkdir(exist_ok=True)
        lock_file = self._run / "locks" / "dependencies"
        with locked(lock_file, wait_seconds=-1), self.path.open("ab") as file:  # -1: no limit
            self._catch_up()
            file.truncate(self._offsets[self.path])  # drops a line that a crash has torn
            for name, content in uses:
                problem = self._problem_with(episode, name, content)
                known = (self._readers if content else self._writers)[name]
                # Two are enough, as one of them is always another episode.
                is_news = episode not in known and len(known) < 2
                if is_news or (content and name not in self._hashes):
                    file.write(json.dumps([episode, name, content]).encode() + b"\n")
                    self._note(self.path, episode, name, content)
                if problem:
                    raise InputError(
                        f"{self._label} {problem}. An agent that learns between episodes needs "
                        "--practice. If the file has no effect on play, name it in the class's "
                        "`caches`, and give a scratch file a name of its own, as `tempfile` does"
                    )

    def _problem_with(self, episode: str, name: str, content: str | None) -> str | None:
        if (self._writers if content else self._readers)[name] - {episode}:
            return f"shares {name} with another episode, so a score would depend on their order"
        if content and self._hashes.get(name, content) != content and not self._is_written(name):
            return f"has played with another {name}; restore it, or give the agent a new name"
        return None

    def _is_written(self, name: str) -> bool:
        names = fnmatch.filter(self._writers, name) if "*" in name else [name]
        return any(self._writers[each] for each in names)

    def _catch_up(self) -> None:
        for path in self.path.parent.glob("*.jsonl"):
            with path.open("rb") as file:
                file.seek(self._offsets[path])
                *lines, _torn = file.read().split(b"\n")
            for line in lines:
                self._offsets[path] += len(line) + 1
                try:
                    self._note(path, *json.loads(line))
                except (ValueError, TypeError):
                    raise InputError(f"{path} is damaged; restore it, or delete it") from None

    def _note(self, path: Path, episode: str, name: str, content: str | None) -> None:
        (self._readers if content else self._writers)[name].add(episode)
        if content and path == self.path:
            self._hashes.setdefault(name, content)


def with_file_uses(card: AgentCard, run: Path) -> AgentCard:
    """Return an agent's manifest entry, with the files that it has read added to `depends_on`."""
    if card.kind not in ("python", "class") or not (read := FileUses(run, card).inputs()):
        return card
    return card.model_copy(update={"depends_on": read | card.depends_on})
