import re

from pitch2board import estimate, evaluate
from pitch2board.envs import ClubVectorEnv
from pitch2board.game import compiling
from pitch2board.game.compiling import EVERY_ENTRY
from pitch2board.game.editions import load_rules
from pitch2board.runs.simulate import days
from pitch2board.sim.jit.ahead import signature_of
from pitch2board.vocabulary import WorldSize
from tests.helpers import ONE_WORLD, ROOT, p2b


def test_the_command_compiles_every_entry_for_the_types_that_it_is_called_with():
    source = "".join(path.read_text() for path in (ROOT / "pitch2board").rglob("*.py"))
    names = sorted(entry.__name__ for entry in EVERY_ENTRY)
    assert names == sorted(re.findall(r"^@entry\ndef (\w+)", source, re.MULTILINE))
    assert f"All {len(names)} parts of the engine are compiled" in p2b("compile").stdout

    evaluate(policy="oracle", edition="fog", **ONE_WORLD | {"tier": "manager"})
    next(days(load_rules(), 0, 1, WorldSize.COMPACT))
    env = ClubVectorEnv(2, world="compact")
    env.reset(seed=0)
    env.step(env.sample_action())
    for entry in EVERY_ENTRY:
        assert entry.signatures in ([], [signature_of(entry)]), entry.__name__


def test_a_dry_run_compiles_no_script(monkeypatch):
    asked = []
    monkeypatch.setattr(compiling, "compile_ahead", lambda *entries: asked.append(set(entries)))
    estimate(policy="oracle", tier="coach", world="compact", seeds=1)
    compiling.compile_for()
    assert asked == [asked[-1]] * 2
