"""An agent CLI's temporary home and working folders, kept outside the run to hide its path."""

import os
import shutil
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workspace:
    name: str
    """A UUID, which is also the conversation's id for a CLI that lets us choose one."""

    @classmethod
    def new(cls) -> "Workspace":
        workspace = cls(str(uuid.uuid4()))
        workspace.root.mkdir(mode=0o700)
        workspace.home.mkdir()
        workspace.work.mkdir()
        return workspace

    @classmethod
    def of(cls, transcript: str) -> "Workspace":
        return cls(str(uuid.UUID(Path(transcript).stem.partition("_")[2])))

    def transcript(self, number: int) -> str:
        """Return the transcript's file name for launch `number`.

        It includes the workspace's name, since nothing else records that if a crash cuts the launch
        short.
        """
        return f"{number:04}_{self.name}.jsonl"

    @property
    def root(self) -> Path:
        return Path(tempfile.gettempdir()).resolve() / f"club-{self.name}"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def work(self) -> Path:
        return self.root / "work"

    def exists(self) -> bool:
        return self.work.is_dir() and self.root.lstat().st_uid == os.getuid()

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
