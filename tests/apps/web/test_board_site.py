import json
import shutil
import zipfile
from pathlib import Path

import pytest

from pitch2board import InputError, evaluate, load_rules, verify
from pitch2board.agents.classes.policy import python_entrant
from pitch2board.analysis.wording import number
from pitch2board.apps.board import folder as invitations
from pitch2board.apps.board import reported, site
from pitch2board.apps.board.standings import baselines_of
from pitch2board.game.actions import CONTINUE
from pitch2board.game.referee.referee import Referee
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import Call
from pitch2board.journal.manifest import Price
from tests.apps.board.hosting import TWO_WORLDS, ByHand, new_board, served
from tests.fake_provider import FakeProvider
from tests.helpers import ROOT, p2b
from tests.helpers import run as run_program

pytestmark = pytest.mark.slow
MARKUP = "<script>alert(1)</script> & {{ 7*7 }}"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with a `board`, a `public` run that the board lists, and its site in `a/b`."""
    home = tmp_path_factory.mktemp("site")
    board = new_board(home / "board", seeds="1-3")
    with served(board) as url, FakeProvider() as provider, pytest.MonkeyPatch.context() as patch:
        patch.setenv("P2B_TOKEN", invitations.invite(board, MARKUP, 3))
        model = {"model": "openai/m", "api_base": provider.url, "price": (2, 10), "quiet": True}
        runs = [evaluate(**model, board=url, out=home / name).seasons for name in "12"]
        ByHand(board, url, "Still playing").apply()
        patch.setattr("secrets.token_hex", lambda size: "fixed")  # the scripts' salt
        baselines_of(board)
    evaluate(policy="expert", **TWO_WORLDS | {"seeds": "1-3"}, out=home / "public", quiet=True)
    reported.add(board, home / "public", "Another lab")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pitch2board.runs.review.explanation.FUTURES", 1)
        site.build(board, home / "a/b", quiet=True)
    gaps = [gap for each in runs for gap in each[each["agent"] != "greedy"]["expected_gap"]]
    return board, home / "a/b", gaps


def test_attempts_are_pooled_and_ranked_and_their_runs_verify(built):
    _, out, gaps = built
    data = json.loads((out / "board.json").read_text())
    (own,) = (row for row in data["refereed"] if not row["baseline"])
    assert (own["entrant"], own["tier"], own["attempts"], own["worlds"]) == (MARKUP, "coach", 2, 6)
    assert own["gap"]["mean"] == pytest.approx(sum(gaps) / 6)
    ranks = {row["agent"]: row["rank"] for row in data["refereed"]}
    assert ranks["expert"] == 1 < ranks["random"]
    assert [(row["entrant"], row["agent"]) for row in data["self_reported"]] == [
        ("Another lab", "expert")
    ]
    assert sorted(bool(each["salt"]) for each in data["attempts"]) == [False, True, True]
    assert {row["place"] for row in data["refereed"] if row["baseline"]} == {None}
    assert own["place"] == data["self_reported"][0]["place"] == 1
    checked = p2b("verify", out / (archive := own["runs"][1]))
    (listed,) = (each for each in data["attempts"] if each["run"] == archive)
    assert (checked.returncode, listed["sha256"] in checked.stdout) == (0, True)
    assert listed["sha256"] in (out / own["page"]).read_text()
    assert f"to greedy is {number(sum(gaps[3:]) / 3, '+z.1f')} ±" in checked.stdout
    (reported_row,) = data["self_reported"]
    checked = p2b("verify", out / reported_row["runs"][0])
    assert f"to greedy is {reported_row['gap']['mean']:+.1f} ±" in checked.stdout
    assert "is an archive; unzip it" in p2b("report", out / archive).stderr
    assert f"/pitch2board-{data['version']}-py3-none-any.whl" in (out / "enter.html").read_text()


def test_the_site_leads_from_a_rank_to_a_decision(built, page):
    page.on("dialog", lambda dialog: pytest.fail("a name was run as a script"))
    page.goto((built[1] / "index.html").as_uri())
    assert MARKUP in page.inner_text("main")
    assert "in play" in page.locator("tr", has_text="Still playing").inner_text()
    page.click("summary")
    page.check_screen("board")
    page.follow(page.locator(".ranking tr:not(.line) a"))
    page.check_screen("board-agent")
    page.follow(page.locator("td a, th a"))
    assert page.locator(":target .pitch").is_visible()
    page.follow(page.locator(":target").get_by_role("link", name="To the board"))
    assert page.title() == "A board"
    for name in ("attempts", "about", "enter"):
        page.goto((built[1] / f"{name}.html").as_uri())
        page.check_screen(f"board-{name}")


def test_a_new_board_says_how_to_enter_and_its_wheel_is_the_whole_program():
    told = ("--contact", MARKUP, "--address", "https://example.org/board/", "--tier", "coach")
    assert p2b("board", "new", "board", *told).returncode == 0
    site.open_if_new(invitations.Board.open(Path("board")))
    assert "Nobody has entered yet" in Path("board/site/index.html").read_text()
    text, (wheel,) = Path("board/site/enter.html").read_text(), Path("board/site").glob("*.whl")
    assert f"pip install https://example.org/board/{wheel.name}" in text and MARKUP not in text
    tracked = run_program(
        "git", "-C", ROOT, "ls-files", "pitch2board", "calibration", "scaffolds", "tracks"
    )
    packed = {
        name.removeprefix("pitch2board/_bundled/") for name in zipfile.ZipFile(wheel).namelist()
    }
    assert set(tracked.stdout.split()) <= packed
    assert "an address is like" in p2b("board", "new", "other", "--address", "x; rm").stderr


def other_worlds(run):
    shutil.rmtree(run)
    evaluate(policy="expert", **TWO_WORLDS, salt="mine", out=run, quiet=True)


def fewer_worlds(run):
    shutil.rmtree(run)
    evaluate(policy="expert", **TWO_WORLDS, out=run, quiet=True)


def cut_short(run):
    path = min(run.glob("episodes/expert*"))
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:9]))


def improved(run):
    path = min(run.glob("episodes/expert*"))
    path.write_text(path.read_text().replace('"expected_score":', '"expected_score":1'))


def with_a_lazy_reference(run):
    for episode in (folder := RunFolder(run)).read_manifest().episodes:
        if episode.agent == "greedy":
            (path := folder.journal_of(episode)).unlink()
            card = python_entrant("greedy").card
            with Referee.of_journal(path, episode, card, load_rules(), "benchmark") as referee:
                while not referee.done:
                    referee.submit(CONTINUE, defaulted=True)


def with_a_lazy_reference_and_a_salt(run):
    with_a_lazy_reference(run)
    folder = RunFolder(run)
    folder.write_manifest(folder.read_manifest().model_copy(update={"salt": "benchmark"}))
    assert "marked as defaulted" in verify(run).difference


def with_another_card(run, label="greedy", **changes):
    manifest = (folder := RunFolder(run)).read_manifest()
    old = manifest.agents[label]
    manifest.agents[label] = new = old.model_copy(
        update={"identity": old.identity | {"among": "humans"}} | changes
    )
    folder.write_manifest(manifest)
    for path in run.glob(f"episodes/{label}*"):
        path.write_text(path.read_text().replace(old.fingerprint, new.fingerprint))


def with_an_absurd_price(run):
    with_another_card(run, "expert", kind="python", identity={}, price=Price(input=1e308, output=0))
    header, *rest = (path := min(run.glob("episodes/expert*"))).read_text().splitlines(True)
    call = Call(reply="", season=1, input_tokens=9).model_dump_json()
    path.write_text("".join([header, f"{call}\n", *rest]))


def with_a_long_name(run):
    with_another_card(run, "expert", kind="python", identity={}, model="m" * 1000)


def with_a_cost_in_no_season(run):
    names = {"kind": "cli", "identity": {"scaffold": "cli", "front": ""}}
    with_another_card(run, "expert", **names)
    header, *rest = (path := min(run.glob("episodes/expert*"))).read_text().splitlines(True)
    call = Call(reply="", season=99, cost_usd=100).model_dump_json()
    path.write_text("".join([header, f"{call}\n", *rest]))


def with_a_capital_in_its_rules(run):
    path = run / "manifest.json"
    path.write_text(path.read_text().replace('"league"', '"League"'))


def escaping(run):
    shutil.rmtree(run)
    with zipfile.ZipFile(run, "w") as archive:
        archive.writestr("../outside", "")


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (other_worlds, "not played on the public worlds"),
        (fewer_worlds, "lacks one of the track's episodes"),
        (cut_short, "1 of its episodes are unfinished"),
        (improved, "expected_score"),
        (with_a_lazy_reference, "marked as defaulted"),
        (with_a_lazy_reference_and_a_salt, "marked as defaulted"),
        (with_another_card, "not the reference script"),
        (with_an_absurd_price, "not one that a season can have"),
        (with_a_long_name, "a name has from 1 to 120"),
        (with_a_cost_in_no_season, "another step or season"),
        (with_a_capital_in_its_rules, "it is damaged"),
        (escaping, "leads outside it"),
    ],
)
def test_a_spoiled_run_is_refused(built, spoil, said):
    board = built[0]
    spoil(shutil.copytree(board.path.parent / "public", Path("run")))
    with pytest.raises(InputError, match=said):
        reported.add(board, Path("run"), "A third lab")
    assert len(reported.reported_runs(board)) == 1
