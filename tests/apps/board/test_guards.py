import json
import shutil
from pathlib import Path

import pytest

from pitch2board import Episode, InputError
from pitch2board.apps.board import folder, site
from pitch2board.apps.board.attempts import Attempt
from pitch2board.apps.board.folder import Board
from pitch2board.apps.board.standings import baselines_of, complete
from pitch2board.apps.board.wire import LARGEST_BODY, VERSION_HEADER, Told
from pitch2board.runs.progress import Display
from pitch2board.runs.review.explanation import values_of
from tests.apps.board.hosting import ByHand, new_board, served, undescribed, view_in
from tests.helpers import world_of

pytestmark = pytest.mark.slow
COUNTER = {"action": "SetTactics", "params": {"play_style": "Counter"}}


def refusal(reply):
    return f"{reply.status_code} {reply.text}"


def test_no_two_episodes_share_a_world():
    grid = {"tier": "coach,manager", "knowledge": "told,once", "repeats": 2, "scenario": "all"}
    specs = new_board(edition="fog", **grid).terms.episodes
    assert len({spec.world_key("any") for spec in specs}) == len(specs) == 64


def test_only_what_an_agent_is_shown_leaves_the_server_before_the_end(monkeypatch):
    monkeypatch.setattr(site, "describe", undescribed)
    board = new_board(edition="fog", knowledge="once")
    with served(board) as url:
        entrant = ByHand(board, url)
        status = entrant.apply().json()
        spec, salt = board.terms.episodes[0], entrant.attempt.record.salt
        game = Episode(**spec.model_dump(), edition="fog", salt=salt)
        replies = [entrant.position()]
        for step in range(38):
            assert view_in(replies[-1]).tobytes() == game.observe().view_table().tobytes()
            replies.append(entrant.move(step, COUNTER))
            assert (
                replies[-1].json()["decisions"][0]["result"] == game.act(COUNTER).last_action_result
            )
        replies += [entrant.move(38, None, closing=True), entrant.position(query="?past=1")]
    assert set(replies[-1].json()) == {"view", "decisions", "past_views", "agent_seed"}
    assert not {"digest", "seal", "expected_score", "edge", "idle"} & set(Told.model_fields)
    assert status["salt"] is None
    assert not any(salt in reply.text for reply in replies)

    # The site is the same, to the byte, if the attempt's whole run is taken away.
    monkeypatch.setattr(site, "now", lambda: entrant.attempt.record.started)
    site.build(board, board.path.parent / "with", quiet=True)
    shutil.rmtree(entrant.attempt.run.path)
    site.build(board, board.path.parent / "without", quiet=True)
    with_run, without = (
        {path.name: path.read_bytes() for path in (board.path.parent / name).rglob("*.*")}
        for name in ("with", "without")
    )
    assert [x for x in with_run | without if with_run.get(x) != without.get(x)] == []
    assert not any(salt.encode() in data for data in with_run.values())

    # Building the world at home, as one can on the public worlds, gives other hidden facts.
    truth = world_of(Episode(**spec.model_dump(), edition="fog", salt=salt)).players["unseen"]
    for guess in ("benchmark", status["sha256"], status["id"], replies[0].json()["agent_seed"]):
        at_home = Episode(**spec.model_dump(), edition="fog", salt=str(guess))
        assert (world_of(at_home).players["unseen"] == truth)[truth != 0].mean() < 0.01


def test_a_move_is_played_once_and_cannot_be_taken_back(hosted):
    entrant = ByHand(*hosted)
    entrant.apply()
    assert entrant.move(0, COUNTER).json() == entrant.move(0, COUNTER).json()
    assert "out of turn" in refusal(entrant.move(0))
    assert "out of turn" in refusal(entrant.move(2))
    assert "out of turn" in refusal(entrant.move(1, None, closing=True))
    assert "not an action" in refusal(entrant.move(1, {"action": "Win"}))
    assert "numbered from 0 to 1" in refusal(entrant.position(2))
    assert len(entrant.position().json()["decisions"]) == 1


def test_a_token_opens_only_its_own_attempts(hosted):
    first, second = ByHand(*hosted, "First"), ByHand(*hosted, "Second")
    first.apply()
    second.attempt = first.attempt
    assert refusal(second.move(0)) == "404 you have no such attempt"
    second.http.headers["authorization"] = f"Bearer {first.token[:-4]}0000"
    assert refusal(second.position()) == "401 that is not a token of this board"
    folder.revoke(hosted[0], "First")
    assert refusal(first.position()) == "403 that token has been revoked"
    assert not any(first.token in x.read_text() for x in hosted[0].path.rglob("*.json"))


def test_attempts_are_counted_and_are_of_one_agent(hosted):
    entrant = ByHand(*hosted, attempts=2)
    first = entrant.apply().json()
    entrant.move(0)
    assert "in play from another folder" in refusal(entrant.apply("again"))
    assert entrant.apply(purpose="give back").json() == entrant.apply().json() == first
    other = {"label": "agent", "fingerprint": "1" * 16}
    assert "needs a new invitation" in refusal(entrant.apply(agent=other))
    entrant.finish()
    assert entrant.apply("second").json()["sha256"] != first["sha256"]
    entrant.finish()
    assert "spent: 2 of 2" in refusal(entrant.apply("third"))


def test_an_attempt_that_is_given_back_keeps_its_worlds(hosted):
    entrant = ByHand(*hosted)
    first = entrant.apply().json()
    entrant.position()
    entrant.apply(purpose="give back")
    assert refusal(entrant.move(0)) == "404 you have no such attempt"
    for _ in range(10):
        assert entrant.apply("again").json()["sha256"] == first["sha256"]
        entrant.apply("again", purpose="give back")  # the last is one too many
    assert entrant.move(0).is_success


def test_changing_keys_and_labels_cannot_bring_an_old_position_back(hosted):
    entrant = ByHand(*hosted)
    other = {"label": "other", "fingerprint": "0" * 16}
    entrant.apply("A")
    entrant.position()
    entrant.apply("B", purpose="take over", agent=other)
    entrant.apply("A", purpose="take over")
    assert entrant.move(0).is_success
    entrant.apply("B", purpose="take over")
    assert entrant.move(1).is_success
    entrant.apply("A", purpose="take over")
    assert len(entrant.position().json()["decisions"]) == 2
    assert entrant.move(2).is_success


def test_another_version_or_edition_and_a_large_body_are_refused(hosted):
    entrant = ByHand(*hosted)
    assert "plays the classic edition" in refusal(entrant.apply(edition="fog"))
    assert entrant.apply("x" * LARGEST_BODY).status_code == 413
    entrant.http.headers[VERSION_HEADER] = "0.1"
    assert "install its version" in refusal(entrant.apply())


def test_a_flood_is_refused_and_others_are_served():
    board = new_board()
    with served(board, rate=1) as url:
        flooder, other = ByHand(board, url), ByHand(board, url, "Other")
        refused = next(x for _ in range(200) if not (x := flooder.apply()).is_success)
        assert refusal(refused) == "429 the limit is 1 requests a second"
        assert other.apply().is_success


def test_a_later_format_is_named():
    path = new_board().path / "settings.json"
    path.write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="board format 2"):
        Board.open(path.parent)


def test_a_label_cannot_take_the_references_file_names(hosted):
    assert "belongs to the reference" in refusal(ByHand(*hosted, label="greedy亜嚮").apply())


@pytest.fixture(scope="module")
def two_attempts(tmp_path_factory):
    """A board on which `Sound` and `Other` have finished, and the id of the second's attempt."""
    with served(board := new_board(tmp_path_factory.mktemp("two") / "board")) as url:
        names = {"label": "Fake:gpt", "scaffold": "Fake", "model": "gpt"}
        (sound := ByHand(board, url, "Sound")).apply(agent=names | {"fingerprint": "0" * 16})
        (other := ByHand(board, url, "Other")).apply()
        sound.finish()
        other.finish()
    complete(board, baselines_of(board), 1, Display(quiet=True))
    return board, other.attempt.id


@pytest.fixture
def unbuilt(two_attempts, monkeypatch):
    """A copy of that board, whose site is built without the runs' own pages."""
    monkeypatch.setattr(site, "describe", undescribed)
    board = Board.open(shutil.copytree(two_attempts[0].path, Path("board").absolute()))
    return board, Attempt(board, two_attempts[1])


@pytest.mark.parametrize("damaged", ["manifest.json", "episodes/agent*_1_*", "episodes/agent*"])
def test_a_run_that_cannot_be_scored_keeps_no_other_off_the_site(damaged, unbuilt):
    board, attempt = unbuilt
    for path in attempt.run.path.glob(damaged):
        path.write_text("{}\n")
    site.build(board, out := board.path / "site", quiet=True)
    rows = json.loads((out / "board.json").read_text())["refereed"]
    assert {row["entrant"] for row in rows} == {"baseline", "Sound"}
    assert "could not be scored" in (out / f"agent-{attempt.id[:10]}.html").read_text()


def test_an_attempt_that_ends_while_others_are_valued_gets_its_row_at_once(no_pages, monkeypatch):
    board, seen = new_board(), []
    with served(board) as url:

        def value_slowly(spec, *task):
            if not seen:
                (entrant := ByHand(board, url)).apply()
                entrant.finish()
            rows = json.loads((board.path / "site/board.json").read_text())["refereed"]
            seen.append([row["causes"] for row in rows if row["entrant"] == "Lab"])
            return values_of(spec, *task)

        monkeypatch.setattr("pitch2board.runs.review.explanation.values_of", value_slowly)
        site.build(board, board.path / "site", jobs=1, quiet=True)
    assert (seen[0], seen[3]) == ([], [None])


def test_a_model_that_was_never_called_is_marked_and_takes_no_place(unbuilt):
    board = unbuilt[0]
    site.build(board, out := board.path / "site", quiet=True)
    (row,) = (x for x in json.loads((out / "board.json").read_text())["refereed"] if x["model"])
    assert (row["place"], row["marks"]) == (None, ["model never called"])
