"""A run as one zip archive. An archive may come from a stranger, so only a run's files are read."""

import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from pitch2board.basics.errors import InputError

LARGEST_RUN = 2_000_000_000  # bytes, once unpacked
_OF_A_RUN = re.compile(
    r"manifest\.json|(episodes|leagues|dependencies)/[\w-]+\.jsonl|values/[\w-]+\.json", re.ASCII
)


def files_of(run: Path) -> dict[str, Path]:
    """Return a run's manifest, journals and values, by their names within the run."""
    paths = {path.relative_to(run).as_posix(): path for path in (*run.glob("*"), *run.glob("*/*"))}
    return {name: paths[name] for name in sorted(paths) if _OF_A_RUN.fullmatch(name)}


def packed(run: Path) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, path in files_of(run).items():
            archive.write(path, name)
    return data.getvalue()


@contextmanager
def unpacked(source: Path) -> Iterator[Path]:
    """Yield a temporary copy of the run in `source`, which is a zip archive or a folder."""
    with tempfile.TemporaryDirectory() as name:
        for part in ("episodes", "leagues", "values", "dependencies"):
            Path(name, part).mkdir()
        (_copy if source.is_dir() else _extract)(source, Path(name))
        if not Path(name, "manifest.json").exists():
            raise InputError(f"{source} is not a run: it has no manifest.json")
        yield Path(name)


def _copy(folder: Path, target: Path) -> None:
    files = files_of(folder)
    for path in files.values():
        if not (path.is_file() and path.resolve().is_relative_to(folder.resolve())):
            raise InputError(f"{path} is not a file inside the run")
    _check_size(folder, sum(path.stat().st_size for path in files.values()))
    for name, path in files.items():
        shutil.copyfile(path, target / name)


def _extract(path: Path, target: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            # Some of Windows' tools write a backslash between a path's parts.
            names = {item.filename.replace("\\", "/"): item for item in archive.infolist()}
            for name in names:
                if (parts := PureWindowsPath(name)).anchor or ".." in parts.parts:
                    raise InputError(f"{path} has a path that leads outside it: {name!r:.80}")
            _check_size(path, sum(item.file_size for item in archive.infolist()))
            # The run may be at the top of the archive, or in a folder there.
            tops = [
                x.removesuffix("manifest.json") for x in names if Path(x).name == "manifest.json"
            ]
            top = min(tops, key=len, default="")
            for name in names:
                if name.startswith(top) and _OF_A_RUN.fullmatch(own := name.removeprefix(top)):
                    with archive.open(names[name]) as data, (target / own).open("wb") as file:
                        shutil.copyfileobj(data, file)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is neither a run folder nor a sound zip archive: {error}"
        ) from None


def _check_size(source: Path, size: int) -> None:
    if size > LARGEST_RUN:
        raise InputError(f"{source} holds {size:,} bytes; the limit is {LARGEST_RUN:,}")
