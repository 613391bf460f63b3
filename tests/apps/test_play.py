import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pitch2board.analysis import load
from pitch2board.apps.cli import app
from pitch2board.apps.terminal import Numbering, move_for
from pitch2board.game.text.tables import by_position
from pitch2board.inputs import InputError
from tests.helpers import episode, lines_of, wait_for

GAME = ["play", "--scenario", "title", "--seed", "1", "--world", "compact"]


@pytest.fixture(autouse=True)
def own_saved_games(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def typed(lines, *flags):
    done = CliRunner().invoke(app, [*GAME, *flags], input="".join(f"{x}\n" for x in lines))
    assert done.exit_code == 0, done.exception
    return done.output


def actions():
    return [line["action"] for line in lines_of("run", "human") if line["type"] == "decision"]


def test_a_mistyped_or_impossible_command_costs_no_decision():
    wrong = ["", "cotninue", "bid", "bid 99 5m", "bid 1 5", "bid 1 9999m", "sub 1 2", "swap 1"]
    wrong += ["pick 1 1", "style [red]", "formation 1-2-3", "renew", "accept", "c now", "\x1b[2J"]
    looks = "help rules squad attributes contracts market offers opponent fixtures results table"
    output = typed([*wrong, *looks.split(), "quit"], "--out", "run")
    assert actions() == []
    for words in ("did you mean 'continue'", "type 5m", "more than the transfer budget", "[red]"):
        assert words in " ".join(output.split())
    assert "\x1b[2J" not in output


@pytest.mark.slow
def test_a_draft_is_one_decision_and_a_season_goes_into_the_reports():
    game, flags = (
        episode(tier="coach", scenario="title", seed=1, salt="benchmark"),
        ("--tier", "coach"),
    )
    squad = list(enumerate(by_position(game.observe().squad), 1))
    (out, leaving), (_, entering) = (
        next(x for x in squad if bool(x[1].starts_as) is b) for b in (True, False)
    )
    typed(
        [f"swap {out}, {entering.name.split()[-1]}", "style high", "formation 352", "go"],
        *flags,
        "--out",
        "run",
    )
    (plan,) = actions()
    assert (plan["params"]["play_style"], plan["params"]["formation"]) == ("HighPress", "3-5-2")
    assert {leaving.id, entering.id} & set(plan["params"]["player_ids"]) == {entering.id}
    output = typed(["go"] * 37, *flags, "--out", "run")
    for action in actions():
        game.act(action)
    row = load("run").seasons.set_index("agent").loc["human"]
    assert (row["digest"], row["acted"], row["skipped"]) == (game.digest, 1, 37)
    assert output.count("Full time") == 38  # the first is shown again on resuming
    assert f"you scored {row['score']:g}" in output


@pytest.mark.slow
def test_without_a_run_folder_a_game_is_kept_and_a_finished_one_makes_way():
    flags = ("--control", "inmatch")
    assert "The same command goes on" in typed(["scout 1", "c", "q"], *flags)
    assert list(Path("state").rglob("*.jsonl"))
    output = typed(["c"] * 400, *flags)
    assert "2026-07-01" not in output
    for words in ("have made an offer", "leaves in June", "Our scorers: ", "bench", "you scored"):
        assert words in output
    assert "human" in set(load(output.rpartition("Saved in ")[2].strip()).seasons["agent"])
    assert "2026-07-01" in typed(["q"], *flags)


def test_a_draft_is_not_dropped_unsaid_and_waiting_stops_at_a_match():
    output = typed(["tactics counter", "c", "undo", "wait"], "--tier", "recruiter", "--out", "run")
    assert "you have a draft, so nothing was done" in output
    assert actions() == [{"action": "Continue"}] * 15
    for words in ("until there is news: up to 15,", "You waited through 15 market days"):
        assert words in " ".join(output.split())


def test_short_commands_name_what_is_in_question():
    game = episode()
    seen = wait_for(game, lambda seen: seen.decision == "offer")
    offer = next(offer for offer in seen.offers if offer.offer_id == seen.subject_id)
    wanted = {"player_id": offer.player_id, "offer_id": offer.offer_id, "fee": 9_500_000}
    assert move_for(seen, Numbering([seen]), "counter", ["9.5m"]).as_dict()["params"] == wanted
    assert (
        move_for(seen, Numbering([seen]), "bid", ["2", "750k"]).params.player_id
        == seen.market[1].player_id
    )
    with pytest.raises(InputError, match="say which"):
        move_for(seen, Numbering([seen]), "renew", ["3"])
    seen = wait_for(game, lambda seen: seen.decision == "contract")
    wanted = {"player_id": seen.subject_id, "years": 3}
    assert move_for(seen, Numbering([seen]), "renew", ["3"]).as_dict()["params"] == wanted


@pytest.mark.parametrize("pause", [[], ["quit"]])
def test_a_number_keeps_its_player(pause):
    wanted = episode(scenario="title", seed=1, salt="benchmark").observe().market[13]
    bid = f"bid 14 {wanted.market_value}"
    for lines in [["scout 14", *pause], [bid]] if pause else [["scout 14", bid]]:
        typed(lines, "--out", "run")
    assert [action["params"]["player_id"] for action in actions()] == [wanted.player_id] * 2


def test_a_number_is_not_passed_on_when_its_player_has_gone():
    seen = episode().observe()
    first, second = by_position(seen.squad)[:2]
    numbers = Numbering([seen, seen.model_copy(update={"squad": by_position(seen.squad)[1:]})])
    assert numbers.squad.find("2") == second.id
    for given, message in (("1", "no longer in your squad"), (first.id, "is not one")):
        with pytest.raises(InputError, match=message):
            numbers.squad.find(given)


def test_a_refusal_is_in_the_persons_own_words_and_the_goal_is_shown():
    output = " ".join(typed(["scout 3", "scout 3", "sub 1 2", "quit"]).split())
    assert re.search(r"scout 3 is not allowed: a scout is already watching [A-Z]\. \w+", output)
    assert "sub 1 2 is not allowed: it can only be done at a stop in a match" in output
    assert not re.search(r"P\d{5}|Substitute|Allowed now", output)
    assert "The board's goal, which is not scored: the title" in output


def words_of(lines, *flags):
    return " ".join(typed(lines, "--out", "run", *flags).replace("│", " ").split())


def test_the_places_of_a_draft_are_shown_and_a_player_out_of_place_is_asked_for_twice():
    settings = {"tier": "coach", "control": "inmatch"}
    flags = [part for name, value in settings.items() for part in (f"--{name}", value)]
    game = episode(scenario="title", seed=1, salt="benchmark", **settings)
    squad = game.observe().squad
    keeper = next(p for p in squad if p.position == "GK" and not p.starts_as)
    striker = next(p for p in squad if p.starts_as == "ST")
    output = words_of([f"swap {striker.id} {keeper.id}", "undo", "go"], *flags)
    assert re.search(r"Places: 1 GK.*\(GK\) plays \w+, 40 points out of place", output)
    match = game.act({"action": "Continue"}).live_match
    spare = next(p for p in match.bench if p.position != "GK")
    change = f"sub {match.field[0].id} {spare.id}"
    assert "plays GK, 40 points out of place. Type it again" in words_of([change], *flags)
    assert len(actions()) == 1
    words_of([change, change], *flags)
    assert actions()[-1]["action"] == "Substitute"


def test_waiting_stops_to_say_that_a_scouted_player_has_gone():
    def scouting(target):
        game = episode(tier="recruiter", scenario="title", seed=1, salt="benchmark")
        game.act({"action": "Scout", "params": {"player_id": target.player_id}})
        return wait_for(game, lambda seen: seen.is_matchday or not seen.scout_reports)

    market = episode(tier="recruiter", scenario="title", seed=1, salt="benchmark").observe().market
    target, gone = next((p, seen) for p in market if 1 < (seen := scouting(p)).step < 15)
    output = words_of([f"scout {target.player_id}", "wait"], "--tier", "recruiter")
    assert f"{target.player_name} has gone from the market" in output
    assert len(actions()) == gone.step
