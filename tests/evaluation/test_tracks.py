from pathlib import Path

import pytest

from pitch2board import InputError, evaluate
from pitch2board.evaluation.entrants import entrants_of
from pitch2board.evaluation.tracks import load_track
from pitch2board.settings.files import bundled

TRACKS = sorted(path.stem for path in bundled("tracks").glob("*.toml"))


def test_the_tracks_are_those_of_the_benchmark():
    assert TRACKS == ["agent", "control", "dynasty", "horizon", "ladder", "model", "quick"]
    for name in set(TRACKS) - {"quick"}:
        track = load_track(name, {})
        assert (track.seeds, len(track.scenario)) == (list(range(42, 50)), 4)


@pytest.mark.parametrize("name", TRACKS)
def test_every_track_plays(name):
    runs = evaluate(name, policy="passive", seeds=1, scenario="title", world="compact", quiet=True)
    assert runs.seasons[["z", "z_expected", "z_frozen"]].notna().all(axis=None)


def test_a_file_as_people_save_it_reads_as_a_clean_one():
    Path("clean.toml").write_text('tier = ["coach"]\nseeds = [42, 43, 44]\nseasons = [3]\n')
    Path("typed.toml").write_bytes(
        b'\xef\xbb\xbfTier = "Coach"\r\nSEEDS = "42 - 44"\r\nseasons = "3"\r\n'
    )
    assert load_track("typed.toml", {}) == load_track("clean.toml", {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('teir = "coach"', "unknown key 'teir' .did you mean 'tier'"),
        ("tier = []", "at least 1 item"),
        ("tier = coach", "not valid TOML"),
        ("seasons = true", "seasons must be a whole number"),
        ('seeds = "0-999999999999999999"', "too many seeds"),
        ('[models.a]\nparams = { api_key = "x" }', "api_key_env"),
        ('[models.a]\nparams.extra_headers.x-goog-api-key = "x"', "api_key_env"),
        ('[models.a]\nprice = "3"', "IN,OUT"),
        ("#" * 1_000_001, "larger than the limit"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_file_is_named_with_its_fault(text, message):
    Path("bad.toml").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.toml.*{message}"):
        load_track("bad.toml", {})


def test_flags_repeat_or_take_commas_and_are_crossed():
    flags = {"model": ["a/x,a/y"], "observation": ["text", "JSON"], "reasoning_effort": "low"}
    track = load_track("model", flags | {"seeds": ["1,3-4", "3"], "seasons": "1, 3"})
    assert (track.seeds, len(track.specs(1))) == ([1, 3, 4], 3 * 4 * 2 * 2)
    assert [entrant.card.label for entrant in entrants_of(track)] == [
        *("stateless:a/x[low]", "stateless[json]:a/x[low]"),
        *("stateless:a/y[low]", "stateless[json]:a/y[low]", "greedy"),
    ]


def test_a_label_can_be_given_with_a_name():
    track = load_track("model", {"model": "big=a/x-70B", "policy": "idle = passive"})
    cards = [entrant.card for entrant in entrants_of(track)]
    assert [card.label for card in cards] == ["idle", "stateless:big", "greedy"]
    assert cards[1].identity["model"] == "a/x-70B"


def test_a_huge_grid_is_refused():
    with pytest.raises(InputError, match="the limit is 200,000"):
        evaluate(policy="passive", seeds="1-10000", repeats=1000)


def test_any_number_of_jobs_gives_the_same_run():
    settings = {"policy": "random", "seeds": "1-2", "world": "compact", "quiet": True}
    serial, parallel = (evaluate(out=f"run{n}", jobs=n, **settings).seasons for n in (1, 3))
    assert len(serial) == 32
    assert serial.equals(parallel)
