"""On a copy of the package with one tiny entry, since the real ones take a minute to compile."""

import ctypes
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import loky
import pytest
from filelock import FileLock

from tests.helpers import ROOT, finished, forked

ENTRY = """
from pitch2board.sim.jit import entry
from pitch2board.sim.engine.football import nearest

@entry
def rounded(value: float) -> int:
    return nearest(value)

@entry
def doubled(value: float) -> int:
    return 2 * rounded(value)
"""
USE = (
    "from pitch2board.sim.engine.tiny import rounded;"
    "print(rounded(1.6), sum(rounded.stats.cache_misses.values()))"
)


# A fork has numba loaded, which saves a second. It must forget the package to import the copy.
FORGET_THE_PACKAGE = """
import os, sys, gymnasium, numba
sys.path.insert(0, os.path.abspath("copy"))
sys.dont_write_bytecode = True
numba.config.reload_config()
for name in [name for name in sys.modules if name.startswith("pitch2board")]:
    del sys.modules[name]
for name in [name for name in gymnasium.registry if name.startswith("pitch2board")]:
    del gymnasium.registry[name]
"""


@pytest.fixture(autouse=True)
def own_copy(in_own_folder):
    ignored = shutil.ignore_patterns("*.pyc")
    shutil.copytree(ROOT / "pitch2board/sim", "copy/pitch2board/sim", ignore=ignored)
    for module in (ROOT / "pitch2board").glob("*.py"):
        shutil.copy(module, "copy/pitch2board")
    Path("copy/pitch2board/sim/engine/tiny.py").write_text(ENTRY)


def without_roots_privilege():
    """Or root could write to any folder: PR_CAPBSET_DROP of CAP_DAC_OVERRIDE."""
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(24, 1) == 0


def outputs(count=1, cache="cache", code=USE, **options):
    options |= {"NUMBA_CACHE_DIR": str(Path(cache).absolute()), "PYTHONDONTWRITEBYTECODE": "1"}
    started = [forked("-c", FORGET_THE_PACKAGE + code, **options) for _ in range(count)]
    return sorted((done.stdout, done.stderr) for done in map(finished, started))


def test_processes_compile_once_between_them_and_again_after_an_edit_to_a_callee():
    before = sorted(Path("copy/pitch2board").rglob("*"))
    printed, said = zip(*outputs(3), strict=True)
    assert printed == ("2 0\n", "2 0\n", "2 1\n")
    assert ["Compiling the engine's rounded" in text for text in said] == [False, False, True]
    maths = Path("copy/pitch2board/sim/engine/football.py")
    maths.write_text(maths.read_text().replace("int(value + 0.5)", "int(value)"))
    assert outputs()[0][0] == "1 1\n"
    assert sorted(Path("copy/pitch2board").rglob("*")) == before


def test_a_cache_that_cannot_be_written_is_done_without():
    Path("a file").touch()
    ((printed, said),) = outputs(cache="a file/cache")
    assert printed == "2 1\n"
    assert "set NUMBA_CACHE_DIR" in said
    assert not list(Path("copy/pitch2board").rglob("*.nb?"))


def flipped(data):
    return data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]


def test_a_damaged_cache_is_compiled_again_and_then_holds():
    outputs()
    damages = [("nbi", lambda data: b""), ("nbi", lambda data: data[:40])]
    for ending, damage in [*damages, ("nbc", lambda data: b""), ("nbc", flipped)]:
        (path,) = Path("cache").rglob(f"*.{ending}")
        path.write_bytes(damage(path.read_bytes()))
        assert outputs()[0][0] == "2 1\n"
    assert outputs() == [("2 0\n", "")]


@pytest.mark.skipif(sys.platform != "linux", reason="drops a capability")
def test_a_warm_cache_is_used_though_it_is_read_only_and_the_package_has_moved():
    outputs()
    for path in (Path("cache"), *Path("cache").rglob("*")):
        path.chmod(0o555)
    Path("copy").rename("image")
    os.chdir("image")
    variables = os.environ | {"NUMBA_CACHE_DIR": str(Path("../cache").resolve())}
    how = {"env": variables, "preexec_fn": without_roots_privilege, "capture_output": True}
    done = subprocess.run([sys.executable, "-c", USE], **how)
    assert (done.stdout, done.stderr) == (b"2 0\n", b"")


def test_a_full_disk_under_the_cache_costs_only_time():
    ((printed, said),) = outputs(limits={resource.RLIMIT_FSIZE: (99, 99)})
    assert (printed, "cannot be kept" in said) == ("2 1\n", True)


def test_no_process_waits_for_code_that_is_compiled_or_that_it_does_not_need():
    outputs()
    (folder,) = Path("cache").iterdir()
    ahead = (
        "from pitch2board.sim.jit.ahead import compile_ahead;"
        "from pitch2board.sim.engine.tiny import doubled;"
        "compile_ahead(doubled); print(doubled(1.6))"
    )
    # Another process is loading `rounded`, and compiling other entries on every core.
    with FileLock(folder / "rounded.compiling"), FileLock(folder / "all.compiling"):
        assert outputs() == [("2 0\n", "")]
        assert outputs(code=ahead) == [("4\n", "Compiling 1 part of the engine, on 1 core.\n")]


@pytest.mark.parametrize("cache", ["cache", "a file/cache"])
def test_compiling_ahead_is_announced_once_and_leaves_nothing_to_compile(cache, every_core):
    Path("a file").touch()
    code = (
        "from pitch2board.sim.jit.ahead import compile_ahead;"
        "from pitch2board.sim.engine.tiny import rounded, doubled;"
        "compile_ahead(rounded, doubled);"
        "print(doubled(1.6), len(doubled.overloads), sum(doubled.stats.cache_misses.values()))"
    )
    ((printed, said),) = outputs(cache=cache, code=code)
    by_workers = cache == "cache" and loky.cpu_count() > 1
    assert printed == f"4 1 {int(not by_workers)}\n"
    assert said.count("Compiling") == said.count("Compiling 2 parts of the engine") == 1
    assert (outputs(cache=cache, code=code) == [("4 1 0\n", "")]) == (cache == "cache")


def test_an_edit_to_a_comment_or_a_docstring_compiles_nothing():
    outputs()
    maths = Path("copy/pitch2board/sim/engine/football.py")
    reworded = maths.read_text().replace('"""', '"""Reworded.\n', 1)
    maths.write_text(f"# A new comment.\n{reworded}")
    assert outputs() == [("2 0\n", "")]


def test_code_is_never_stale_if_the_environment_names_another_of_numbas_caches():
    variables = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    assert [outputs(**variables)[0][0] for _ in range(2)] == ["2 1\n", "2 0\n"]
    maths = Path("copy/pitch2board/sim/engine/football.py")
    maths.write_text(maths.read_text().replace("int(value + 0.5)", "int(value)"))
    assert outputs(**variables)[0][0] == "1 1\n"


WITHOUT_FLOCK = """
import errno, fcntl
def flock(*arguments): raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock = flock
"""


def test_a_file_system_with_no_locks_is_used_warm_and_cold():
    outputs()
    assert outputs(code=WITHOUT_FLOCK + USE) == [("2 0\n", "")]
    printed = [outputs(cache="cold", code=WITHOUT_FLOCK + USE)[0][0] for _ in range(2)]
    assert printed == ["2 1\n", "2 0\n"]
