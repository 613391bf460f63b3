"""Packs the installed pitch2board as a wheel, so that entrants can install the host's version."""

import base64
import hashlib
import io
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pitch2board
from pitch2board.apps.board.wire import VERSION
from pitch2board.inputs import bundled

WHEEL = f"pitch2board-{VERSION}-py3-none-any.whl"
# Only these kinds are packed, so that nothing else which lies in a checkout is published.
_SUFFIXES = {".py", ".typed", ".jinja", ".css", ".js", ".json", ".toml"}
_TAGS = "Wheel-Version: 1.0\nGenerator: pitch2board\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def own_wheel() -> bytes:
    """Return the wheel, in the format of PEP 427. It is the same each time, as it has no dates."""
    folders = {"pitch2board": Path(pitch2board.__file__).parent}
    folders |= {
        f"pitch2board/_bundled/{x}": bundled(x) for x in ("calibration", "scaffolds", "tracks")
    }
    files = {
        f"{name}/{path.relative_to(folder).as_posix()}": path.read_bytes()
        for name, folder in folders.items()
        for path in sorted(folder.rglob("[!.]*"))
        if path.suffix in _SUFFIXES
    }
    installed, info = distribution("pitch2board"), f"pitch2board-{VERSION}.dist-info"
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = _TAGS.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
