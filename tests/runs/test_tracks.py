from pathlib import Path

import pytest

from pitch2board import InputError, estimate, evaluate, load_rules
from pitch2board.game.editions import CLASSIC
from pitch2board.inputs import bundled
from pitch2board.runs.entrants import entrants_of
from pitch2board.runs.tracks import load_track
from tests.helpers import ONE_WORLD, ONE_WORLD_FLAGS, p2b

TRACKS = sorted(path.stem for path in bundled("tracks").glob("*.toml"))


def test_the_tracks_are_those_of_the_benchmark():
    names = "agent continuity control demo dynasty foresight horizon knowledge ladder model quick"
    assert [*names.split(), "thinking"] == TRACKS
    for name in set(TRACKS) - {"demo", "quick"}:
        track = load_track(name, {})
        assert (track.seeds, len(track.scenario)) == (list(range(42, 50)), 4)


@pytest.mark.parametrize("name", TRACKS)
@pytest.mark.slow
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
        ("tier = coach", "not valid TOML.*`tier = coach`; put text in quotes"),
        ("seeds = 1\ntier = \u201ccoach\u201d", "`tier = \u201ccoach\u201d`; use straight quotes"),
        ("seeds = 42-49", "`seeds = 42-49`; put text in quotes"),
        ("[models.openai/a]", "put such a name in quotes"),
        ("[models.a]\napi_key = sk-secret", r"`api_key = \.\.\.`$"),
        ("[models.gpt-5.5]\nprice = [1, 2]", r'quote a name .*\[models."gpt-5.5"\]'),
        ('[models.a.params]\ntier = "coach"\nseeds = 1', "'tier' is a key of the track"),
        ("[models.a]\nSeeds = 1", "'Seeds' is a key of the track"),
        ("[models.a.params]\nprice = [1, 2]", "'price' is a key of the model's table"),
        ("[models.a.params]\nStream = true", "cannot hold 'stream'"),
        ('[models.a.params]\nmax_tokens = "8k"', "max_tokens must be a whole number"),
        ("seeds = " + "[" * 5000 + "]" * 5000, "deeper than the limit"),
        ("models.a.params.x = " + "[" * 200 + "]" * 200, "deeper than the limit"),
        ("seeds = " + "9" * 5000, "more than 19 digits"),
        ("seeds = 0x" + "f" * 5000, "more than 19 digits"),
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
    assert (track.seeds, len(track.specs(1, CLASSIC))) == ([1, 3, 4], 3 * 4 * 2 * 2)
    assert [entrant.card.label for entrant in entrants_of(track, None, {}, CLASSIC)] == [
        "stateless:a/x[low]",
        "stateless[json]:a/x[low]",
        "stateless:a/y[low]",
        "stateless[json]:a/y[low]",
    ]


def test_a_label_can_be_given_with_a_name():
    track = load_track("model", {"model": "big=a/x-70B", "policy": "idle = passive"})
    cards = [entrant.card for entrant in entrants_of(track, None, {}, CLASSIC)]
    assert [card.label for card in cards] == ["idle", "stateless:big"]
    assert cards[1].identity["model"] == "a/x-70B"


def test_a_huge_grid_is_refused():
    with pytest.raises(InputError, match="the limit is 200,000"):
        evaluate(policy="passive", seeds="1-10000", repeats=1000)


def test_any_number_of_jobs_gives_the_same_run(every_core):
    settings = {"policy": "random", "seeds": "1-2", "world": "compact", "quiet": True}
    settings["scenario"] = "title,crisis,rebuild"  # just enough seasons for worker processes
    serial, parallel = (evaluate(out=f"run{n}", jobs=n, **settings).seasons for n in (1, 3))
    assert len(serial) == 24
    assert serial.equals(parallel)


def test_a_rules_file_may_be_in_any_case():
    text = (bundled("calibration") / "rules-v1.toml").read_text()
    typed = text.replace("[league]", "[League]").replace("[scenarios.title]", "[Scenarios.TITLE]")
    Path("mine.toml").write_text(typed.replace("home_advantage", "Home-Advantage"))
    assert typed != text
    assert load_rules("mine.toml").fingerprint == load_rules().fingerprint


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        ({"c.json": "[" * 5000 + "]" * 5000}, {"calibration": "c.json"}, "deeper than the limit"),
        ({}, {"models_file": "/dev/zero"}, "larger than the limit"),
        (
            {"s.toml": 'kind = "cli"\n[cli]\ncommand = ["a"]\n[cli.env]\nusage = "pi"'},
            {"scaffold": "s.toml"},
            r"'usage' is a key of \[cli\], but stands in \[cli.env\]",
        ),
        (
            {"s.toml": 'extends = "stateless"\ntemplates.turn = "t"', "t": "{{ 1 // 0 }}"},
            {"scaffold": "s.toml"},
            "a template cannot be filled in",
        ),
    ],
)
def test_other_files_are_refused_as_clearly(files, settings, message):
    for name, text in files.items():
        Path(name).write_text(text)
    with pytest.raises(InputError, match=message):
        estimate(model="openai/a", tier="coach", world="compact", seeds=1, **settings)


@pytest.mark.slow
def test_a_setting_of_models_is_not_dropped_in_silence(capfd):
    evaluate(policy="passive", scaffold="memory", price="1,2", **ONE_WORLD | {"quiet": False})
    assert "No model plays, so these have no effect: --scaffold, --price." in capfd.readouterr().err


@pytest.mark.slow
def test_a_flag_of_one_value_says_that_it_keeps_the_last():
    flags = ("--model", "openai/a", "--price", "1,4", "--price=20,80")
    done = p2b("evaluate", *flags, "--model", "openai/b", "--dry-run")
    assert (done.returncode, "--models FILE" in done.stderr) == (2, True)
    done = p2b("evaluate", *flags, *ONE_WORLD_FLAGS, "--dry-run", "--dry-run")
    assert (done.returncode, done.stderr.count("takes one value")) == (0, 1)
    assert "--price takes one value, so only the last is used." in done.stderr
