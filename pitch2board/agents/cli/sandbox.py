"""Running a user's CLI under bubblewrap, where it sees only the game and what it needs to start."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pitch2board.inputs import InputError
from pitch2board.output import single_line

_PACKAGE = Path(__file__).resolve().parents[2]
_APART = (
    *("--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
    *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
)
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_OF_ETC = (
    *("alternatives", "ca-certificates", "pki", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf"),
    *("ld.so.cache", "localtime", "passwd", "group", "hosts", "resolv.conf", "nsswitch.conf"),
)
# The parts of an installation, such as a virtual environment or pyenv, that its programs need.
_INSTALLED = ("bin", "lib", "lib64", "libexec", "ssl", "pyvenv.cfg", "shims", "versions", "version")
_COPIES_OF_US = [f"{x}lib*/python*/*-packages/pitch2board*" for x in ("", "local/", "versions/*/")]
_MOST_FOLDERS = 5000  # that are searched for runs, under the folders that a CLI sees
# Runs in the sandbox before the CLI. It opens the ports that the CLI will call, and hands them out.
_OPEN_PORTS = """
import os, signal, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as outside:
    ports = [socket.create_server(("127.0.0.1", int(x))) for x in sys.argv[2].split()]
    socket.send_fds(outside, [b"."], [port.fileno() for port in ports])
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execvp(sys.argv[3], sys.argv[3:])
"""


@cache
def why_unavailable() -> str | None:
    """Return why this machine cannot make a sandbox, or None if it can."""
    if not (bubblewrap := _bubblewrap()):
        return "bubblewrap is not installed" if sys.platform == "linux" else "it needs Linux"
    trial = [bubblewrap, "--ro-bind", "/", "/", *_APART, "/bin/sh", "-c", ":"]
    done = subprocess.run(trial, capture_output=True, env={}, text=True, errors="replace")
    return single_line(done.stderr)[-200:] or "bubblewrap fails" if done.returncode else None


def _bubblewrap() -> str | None:
    return shutil.which("bwrap") or shutil.which("bwrap", path=os.defpath)


@dataclass(frozen=True)
class Sandbox:
    folders: list[Path]
    """The folders of the CLI's TOML file and scripts. Runs and key files in them are hidden."""
    listed: list[Path]
    """The `paths` of the CLI's TOML file, and any certificates that the environment names."""
    programs: list[str]
    """The executables that the CLI starts, whose installations it must be able to read."""
    run: Path | None
    ports: list[int] | None
    """The only loopback ports that the CLI can reach. None gives it the machine's network."""

    @contextmanager
    def around(self, command: list[str], workspace: Path) -> Iterator[tuple[list[str], list[int]]]:
        """Yield `command` wrapped to run in the sandbox, and the file descriptors to pass to it."""
        if self.ports is None:
            yield self.offline(command, workspace, "--share-net"), []
            return
        outside, inside = socket.socketpair()
        with ExitStack() as stack, outside, inside:
            stack.callback(_shut, outside)
            threading.Thread(target=_relay, args=(outside, self.ports, stack), daemon=True).start()
            opener = [sys.executable, "-ISc", _OPEN_PORTS, str(inside.fileno())]
            ports = " ".join(map(str, self.ports))
            yield self.offline([*opener, ports, *command], workspace), [inside.fileno()]

    def offline(self, command: list[str], workspace: Path, *options: str) -> list[str]:
        """Return `command` wrapped to run in the sandbox, by default with no network at all."""
        return [str(_bubblewrap()), *_APART, *self.mounts(workspace), *options, "--", *command]

    def mounts(self, workspace: Path) -> list[str]:
        """Return bubblewrap's arguments for all that the CLI sees. It can write to `workspace`."""
        own = {*self.folders, *self.listed}
        beside = [path for place in own for path in (place, *place.glob("*"))]
        pythons = [str(x / "bin/python") for x in beside if os.access(x / "pyvenv.cfg", os.R_OK)]
        installed, copies_of_us = _installed([sys.executable, *self.programs, *pythons])
        own |= {x.resolve() for x in beside if x.is_symlink() and x.name[0] != "."}
        secrets = (path for path, is_secret in walk(own, installed) if is_secret)
        hidden = {_PACKAGE, self.run or _PACKAGE, *copies_of_us, *secrets}
        hidden |= {path.resolve() for path in hidden}
        # What it needs may lie in a hidden folder, such as `.venv`, but never in a run or in us.
        closed = {path for path in hidden if not path.name.startswith(".")}
        made: dict[Path, tuple[str, str]] = {}
        rebuilt: list[str] = []  # its own folders that are made anew, to leave something out
        for place in sorted(x for x in installed | own if x.exists() and not _is_within(x, closed)):
            parts = [x for x in _less(place, hidden - {place}) if not _is_within(x, made)]
            if place in own and parts != [place] and not _is_within(place, made):
                rebuilt += [] if _is_within(place, set(map(Path, rebuilt))) else [str(place)]
            for part in parts:
                is_link = part.is_symlink() and part not in own
                made[part] = (
                    ("--symlink", str(part.readlink())) if is_link else ("--ro-bind-try", str(part))
                )
        return [
            *(word for folder in rebuilt for word in ("--tmpfs", folder)),
            *(word for part, how in made.items() for word in (*how, str(part))),
            *("--bind", str(workspace), str(workspace)),
            *(word for folder in rebuilt for word in ("--remount-ro", folder)),
        ]


def _installed(programs: list[str]) -> tuple[set[Path], set[Path]]:
    """Return the paths that `programs` and `PATH` need, and the copies of pitch2board to hide."""
    path = [Path(x) for x in os.environ.get("PATH", "").split(os.pathsep) if x.startswith("/")]
    hops = [hop for name in programs for hop in _links_from(name)]
    roots = {Path(sys.prefix), Path(sys.base_prefix), Path("/usr")}
    roots |= {x.parent for x in (*path, *(y.parent for y in hops)) if x.name in ("bin", "shims")}
    needed = {*map(Path, _SYSTEM), *(Path("/etc", name) for name in _OF_ETC), *hops}
    needed |= {root / part for root in roots for part in _INSTALLED}
    needed |= {x for hop in hops for x in hop.parents if x.name == "node_modules"}
    loose = [folder for folder in path if not _is_within(folder, needed)]
    needed |= {x for folder in loose for x in folder.glob("*") if shutil.which(x)}
    copies = {x for root in roots for pattern in _COPIES_OF_US for x in root.glob(pattern)}
    return needed | {x.resolve() for x in needed}, copies


def _is_within(path: Path, places: Container[Path]) -> bool:
    return any(each in places for each in (path, *path.parents))


def _less(place: Path, hidden: set[Path]) -> Iterator[Path]:
    """Yield the largest files and folders that make up `place`, without those that are `hidden`."""
    inner = {x for x in hidden if str(x).startswith(f"{place}/")}
    if place not in hidden and (not inner or place.is_symlink()):
        yield place
    elif place not in hidden:
        for child in sorted(place.iterdir()):
            yield from _less(child, inner)


def _links_from(program: str) -> Iterator[Path]:
    """Yield a program's path, the target of each symlink on the way, and its interpreter's."""
    path = Path(shutil.which(program) or program).absolute()
    while path.is_file():
        yield path
        if not path.is_symlink():
            with suppress(OSError), path.open("rb") as file:
                if (line := file.readline(300)).startswith(b"#!"):
                    for word in filter(shutil.which, os.fsdecode(line[2:]).split()):
                        yield from _links_from(word) if Path(word) != path else ()
            return
        path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))


def walk(places: Iterable[Path], skipped: Container[Path] = ()) -> Iterator[tuple[Path, bool]]:
    """Yield (path, is_secret) for what lies under `places`, except installed libraries.

    A CLI must not see runs, leaderboards, other CLIs' folders, dotfiles or pitch2board itself.
    """
    searched = 0
    for place in places:
        yield from [(place, False)] if place.is_file() else []
        for name, folders, files in os.walk(place):
            folder, searched = Path(name), searched + 1
            if searched > _MOST_FOLDERS:
                raise InputError(
                    f"a CLI sees its folder, and {place} is too large to clear of runs and keys; "
                    "give the CLI a folder of its own"
                )
            is_run = "episodes" in folders and ("manifest.json" in files or "locks" in folders)
            is_board = "settings.json" in files and "invitations" in folders
            is_workspace = folder.name.startswith("club-") and "work" in folders
            is_us = "__init__.py" in files and folder.name == _PACKAGE.name
            if is_run or is_board or is_workspace or is_us:
                folders.clear()
                yield folder, True
                continue
            if "pyvenv.cfg" in files:
                folders.clear()
                yield from ((path, True) for path in folder.glob(_COPIES_OF_US[0]))
                continue
            yield from ((folder / x, x[0] == "." or x.endswith(".env")) for x in files)
            yield from ((folder / x, True) for x in folders if x[0] == ".")
            if folder.name in ("site-packages", "dist-packages"):
                yield from ((path, True) for path in folder.glob(f"{_PACKAGE.name}*"))
                folders.clear()
            own = (x for x in folders if x[0] != "." and x != "node_modules")
            folders[:] = [x for x in own if folder / x not in skipped]


def _relay(outside: socket.socket, ports: list[int], stack: ExitStack) -> None:
    """Forward connections made to `ports` inside the sandbox to the same ports outside it."""

    def accept(listener: socket.socket, port: int) -> None:
        with listener, suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for source, target in (ends, ends[::-1]):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=_copy, args=(source, target), daemon=True).start()

    with suppress(OSError):
        for number, port in zip(socket.recv_fds(outside, 1, len(ports))[1], ports, strict=False):
            stack.callback(_shut, listener := socket.socket(fileno=number))
            threading.Thread(target=accept, args=(listener, port), daemon=True).start()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    _shut(target)
    source.close()


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
