"""A change to one field of a stored run fails `verify`, unless the docs list that field."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest

from pitch2board import InputError, UnfinishedError, evaluate, explain, verify
from pitch2board.runs.review import verification
from tests.fake_provider import FakeProvider, Raw, stumbles
from tests.helpers import ONE_WORLD, ROOT, lines_of, p2b

pytestmark = pytest.mark.slow
_TABLE = (ROOT / "docs/long-runs.md").read_text().partition("only the entrant's word:")[2]
ONLY_THEIR_WORD = set(re.findall(r"`(\w+)`", _TABLE.partition("\n\nSo are")[0]))
# What to put in a field that is null or empty. Any other is given text.
FILLINGS = {
    **dict.fromkeys(("agent_seed", "status", "seconds", "max_cost"), 5),
    **dict.fromkeys(("cached_input", "cache_write"), 0.5),
    "defaulted": True,
    "sent": {"effort": "high"},
    "exchange": {"response": {}},
    "notices": [],
    "action": {"action": "Continue"},
    "price": {"input": 1, "output": 1},
    "prices": {"sales": 1.0},
    "causes": {"sales": 1.0},
}
# These hold nothing that the run used, so a change to one changes no figure.
UNUSED = {"cached_input", "cache_write", "price"}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A run of a script and of a model with a notebook, a failed request and unreadable replies."""
    out = tmp_path_factory.mktemp("fields") / "run"
    with FakeProvider() as provider:
        provider.script = lambda request: (
            Raw(504, headers={"retry-after": "0"})
            if len(provider.requests) == 9
            else "<notebook>Mine</notebook>" + stumbles(request).rpartition(">")[2]
        )
        model = {"model": "openai/a", "api_base": provider.url, "price": "1,4"}
        evaluate(scaffold="memory", policy="random", out=out, **model, **ONE_WORLD)
    return out


@pytest.fixture(autouse=True)
def replayed_once(monkeypatch):
    """Replay an episode again only if its journal or its part of the manifest has changed."""
    replay, found = verification._replay, {}

    def remembered(stored, episode):
        path = stored.folder.journal_of(episode)
        journal = path.exists() and path.read_bytes()
        key = (journal, episode, stored.manifest.model_dump_json(), stored.salt)
        if key not in found:
            found[key] = replay(stored, episode)
        return found[key]

    monkeypatch.setattr(verification, "_replay", remembered)


def leaves(holder, path=()):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, dict | list) and value:
            yield from leaves(value, (*path, key))
        else:
            yield holder, key, (*path, key)


def another(value, key):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    return f"{value}1" if isinstance(value, str) else FILLINGS.get(key, "x")


def fails():
    try:
        return verify("run", jobs=1).difference is not None
    except InputError:
        return True


def unnoticed(file, dice):
    """Change one example of each field in a file, and yield those that `verify` lets pass."""
    before = file.read_text()
    parts = list(map(json.loads, before.splitlines() if file.suffix == ".jsonl" else [before]))
    examples = {}
    for part in parts:
        for holder, key, path in leaves(part):
            names = tuple(x for x in path if isinstance(x, str))
            # The rules, and an action's parameters, are each hashed whole.
            kind = names[:1] if names[0] in ("rules", "action") else names
            examples.setdefault((part.get("type"), *kind), []).append((holder, key, names))
    assert len(examples) > 5
    for own in examples.values():
        holder, key, names = dice.choice(own)
        if not ONLY_THEIR_WORD & {*names[:1], *names[2:3], names[-1]} or names[0] == "episodes":
            holder[key] = another(kept := holder[key], key)
            file.write_text("".join(f"{json.dumps(part)}\n" for part in parts))
            yield from () if fails() or (kept is None and key in UNUSED) else [names]
            holder[key] = kept
    file.write_text(before)


@pytest.mark.parametrize("name", ["manifest.json", "episodes/memory*", "episodes/greedy*"])
def test_one_changed_field_fails_or_is_only_the_entrants_word(played, name):
    (file,) = shutil.copytree(played, Path("run")).glob(name)
    assert list(unnoticed(file, random.Random(name))) == []
    assert not fails()


def test_so_does_one_changed_field_of_the_values(played):
    explain(shutil.copytree(played, "run"), futures=1, quiet=True)
    (file,) = Path("run").glob("values/random*")
    assert list(unnoticed(file, random.Random(1))) == []


def edit_calls(change, agent="memory"):
    lines = [change(line) if line["type"] == "call" else line for line in lines_of("run", agent)]
    (path,) = Path("run/episodes").glob(f"{agent}*")
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda x: x | {"cost_usd": x["cost_usd"] / 10}, "not its tokens at its price"),
        (lambda x: x | {"cost_usd": 0} if x["step"] == 0 else x, "not its tokens at its price"),
        (lambda x: x | {"input_tokens": 1}, "not its tokens at its price"),
        (lambda x: x | {"prompt_characters": 0}, "has no prompt_characters"),
    ],
)
def test_an_edited_cost_or_a_zeroed_prompt_fails(played, change, said):
    shutil.copytree(played, "run")
    edit_calls(change)
    done = p2b("verify", "run")
    assert (done.returncode, said in done.stderr) == (1, True)


@pytest.mark.parametrize("first", ["1,4", None])
def test_a_run_whose_price_was_changed_still_verifies(provider, first):
    model = {"model": "openai/gpt-4o", "api_base": provider.url, "out": "run"}
    with pytest.raises(UnfinishedError):
        evaluate(price=first, max_cost=0.05, **model, **ONE_WORLD)
    evaluate(price="2,3", max_cost=99, **model, **ONE_WORLD)
    assert not fails()
    edit_calls(lambda x: x | {"cost_usd": 0} if x["step"] == 37 else x, "stateless")
    assert fails() or not first  # within one second, time cannot tell the two commands apart


def test_every_finding_is_given(played):
    path = shutil.copytree(played, Path("run")) / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest["calibration"][0]["sigma"] = 1
    manifest["episodes"] = [each for each in manifest["episodes"] if each["agent"] != "random"]
    path.write_text(json.dumps(manifest))
    edit_calls(lambda line: line | {"cost_usd": 0})
    said = p2b("verify", "run").stderr
    assert all(x in said for x in ("calibration rows", "not in the manifest", "at its price"))
