import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from unittest.mock import Mock

import httpx
import pytest
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.testclient import TestClient

from pitch2board import Episode, analysis, load_rules, verify
from pitch2board.apps.web.games import Games
from pitch2board.apps.web.server import Access, application
from pitch2board.apps.web.study import balanced_order
from pitch2board.game.actions import CONTINUE
from pitch2board.journal.episodes import JournalWriter
from pitch2board.journal.manifest import AgentCard
from pitch2board.reports import report
from pitch2board.runs.solo import Venue
from tests.helpers import lines_of, p2b

MAIN_BUTTON = r'value="(\w+)" class="main"'
GAMES = {
    "desktop": {"tier": "manager", "edition": "fog", "knowledge": "kept", "scenario": "rebuild"},
    "phone": {"tier": "coach", "control": "inmatch", "scenario": "title"},
}


def press(page, name):
    with page.expect_navigation():
        moves = page.locator("button:not([type=button])")  # the others sort a table
        page.get_by_role("button", name=name).and_(moves).first.press("Enter")


def first_time_at(page, kind):
    """Something other than going on, for each kind of decision."""
    if kind not in ("market day", "matchday"):  # these are audited later, when they show more
        page.check_screen(f"play-{kind.split()[-1]}")
    if kind == "market day":
        page.get_by_label("Fee in euros").first.fill("900m")
        press(page, "Bid")
        assert "more than the transfer budget" in page.get_by_role("alert").inner_text()
        press(page, "Scout")
        assert "your change to the fee" in page.get_by_role("alert").inner_text()
        page.check_screen("play-warning")
        press(page, "Go ahead")
        assert "A scout was sent" in page.get_by_role("status").inner_text()
    elif kind == "matchday":
        page.locator("[name=player_ids]:not(:checked)").last.press("Space")
        press(page, "Kick off")
        assert "you have picked 12" in page.get_by_role("alert").inner_text()
        page.locator("[name=player_ids]:checked").nth(3).press("Space")
        page.locator("[name=play_style]").select_option("Counter")
        press(page, "Kick off")
        if page.get_by_role("alert").count():  # the new pick may be injured
            press(page, "Go ahead")
    elif kind == "in the match":
        page.get_by_label("Take off").select_option(index=1)
        page.get_by_label("Bring on").select_option(index=1)
        press(page, "Play on")
        if page.get_by_role("alert").count():  # he may be out of place
            page.check_screen("play-places")
            press(page, "Go ahead")
    else:
        press(page, "Accept")


def test_a_whole_season(page, app):
    settings = GAMES[page.size] | {"world": "compact", "seed": 987654}
    flags = [part for name, value in settings.items() for part in (f"--{name}", value)]
    with app("play", "--web", "--out", "run", "--salt", "our-secret", *flags) as address:
        page.goto(address)
        met, client = Counter(), httpx.Client(base_url=address, follow_redirects=True, timeout=240)
        # The browser plays the first two decisions of each kind, and plain requests the rest.
        text = page.content()
        while (kind := re.search(": ([^:<]*)</title>", text)[1]) != "the final whistle":
            met[kind] += 1
            if (kind, met[kind]) == ("matchday", 20):
                page.goto(address)
                page.get_by_text("The rules", exact=True).click()  # so that they are audited too
                page.check_screen("play-matchday")
            if met[kind] > 2:
                button = "Wait" if kind == "market day" else re.search(MAIN_BUTTON, text)[1]
                text = client.post("/", data={"turn": hidden(text, "turn"), "action": button}).text
                continue
            if text != page.content():
                page.goto(address)
            if met[kind] == 1:
                assert not re.search("987654|our-secret|true_ovr", page.content())
                first_time_at(page, kind)
            else:
                with page.expect_navigation():
                    page.evaluate("document.querySelector('[value=Wait], button.main').click()")
            text = page.content()
        page.goto(address)
        while "being valued" in page.content():
            page.wait_for_timeout(500)
            page.reload()
        assert "gap to greedy" in page.content()
        page.check_screen("play-finish")
    decisions = [line for line in lines_of("run", "human") if line["type"] == "decision"]
    twin = Episode(salt="our-secret", **settings)
    for line in decisions:
        twin.act(line["action"])
    assert (twin.done, twin.digest, met["matchday"]) == (True, decisions[-1]["digest"], 38)
    assert {line["outcome"] for line in decisions} == {"acted", "skipped"}
    assert all(line["seconds"] is not None for line in decisions)
    assert verify("run", salt="our-secret").difference is None


def hidden(text, name):
    return re.search(rf'name="{name}" value="([^"]*)"', text)[1]


def joined(address, name):
    client = httpx.Client(base_url=address, follow_redirects=True, timeout=240)
    form = {"key": hidden(client.get("/").text, "key"), "name": name}
    first = [client.post("/join", data=form) for _ in range(2)][-1]
    client.params = first.url.params
    return client, first


def go_on(client, times=1):
    text = client.get("/").text
    for _ in range(times):
        text = client.post("/", data={"turn": hidden(text, "turn"), "action": "Continue"}).text
    return text


STUDY = ("play", "model", "--web", "--out", "run", "--tier", "coach", "--world", "compact")


def test_a_participant_joins_and_renews_a_contract(page, app):
    with app(
        "play", "model", "--web", "--out", "run", "--tier", "manager", "--world", "compact"
    ) as address:
        page.goto(address)
        page.check_screen("play-join")
        page.get_by_label("Your name").fill("Ann")
        press(page, "Start")
        text = page.content()
        while "a contract</title>" not in text:
            text = page.request.post(
                page.url, form={"turn": hidden(text, "turn"), "action": "Wait"}
            ).text()
        page.reload()
        page.check_screen("play-contract")
        press(page, "Renew")
        assert "renewed his contract" in page.get_by_role("status").inner_text()


def test_nothing_is_lost_or_played_twice(app):
    with app(*STUDY) as address:
        client, first = joined(address, " Ann  <i> ")
        form = {"turn": hidden(first.text, "turn"), "action": "Continue"}
        with ThreadPoolExecutor(4) as pool:
            pages = list(pool.map(lambda _: client.post("/", data=form).text, range(4)))
        assert sum("already been taken" in text for text in pages) == 3
        link = re.search(r'href="(return/\w+)"', go_on(client, 2))[1]
        assert "name is taken" in joined(address, "ann <I>")[1].text
        assert client.post("/", content="x" * 20_000).status_code == 413
    with app(*STUDY) as address:
        back = httpx.Client(follow_redirects=True, timeout=240).get(address + link)
        assert hidden(back.text, "turn") == "0.3"
    assert [one["name"] for one in json.loads(Path("run/participants.json").read_text())] == [
        "Ann <i>"
    ]
    assert link.partition("/")[2] not in Path("run/participants.json").read_text()


def test_a_move_that_cannot_be_written_is_not_taken(monkeypatch):
    spec = Episode("coach", world="compact").spec
    card = AgentCard(label="me", kind="person", identity={})
    games = Games(Venue(Path("run"), load_rules(), None, None), card, [spec])
    games.take(CONTINUE)
    with monkeypatch.context() as full_disk, pytest.raises(OSError, match="full"):
        full_disk.setattr(JournalWriter, "append", Mock(side_effect=OSError("full")))
        games.take(CONTINUE)
    assert games.turn == "0.1"
    games.take(CONTINUE)
    games.close()
    assert verify("run").difference is None


def test_a_study_that_nobody_has_joined_can_be_viewed(app):
    with app(*STUDY), app("view", "run") as address:
        pages = [httpx.get(address + path, timeout=240) for path in ("", "decisions", "figures")]
    assert [page.status_code for page in pages] == [200] * 3
    assert "Nothing has been played" in pages[0].text


def test_participants_are_one_row_or_each_alone(app):
    with app(*STUDY, "--scenario", "title", "--games", 2) as address:
        clients = [joined(address, name)[0] for name in ("=Ann", "Bo", "Cy")]
        assert "game 1 of 2" in go_on(clients[0], 38)
        assert "gap to greedy" not in clients[0].get("/").text
        assert re.search("You have finished|being valued", go_on(clients[0], 39))
        go_on(clients[1], 38)
        go_on(clients[2], 5)
    (row,) = (row for row in analysis.summary(analysis.load("run")) if row["agent"] != "greedy")
    assert (row["agent"], row["finished"], row["worlds"], row["rank"]) == ("humans", 3, 3, 2)
    assert "PEOPLE" in report(analysis.load("run"), full=True)
    alone = p2b("report", "run", "--participants").stdout
    assert all(f"human:{name}" in alone for name in ("=Ann", "Bo", "Cy"))
    assert verify("run").difference is None


@pytest.mark.parametrize("count", [1, 4, 5])
def test_the_order_is_balanced(count):
    rows = [balanced_order(count, participant) for participant in range(2 * count)]
    assert all(sorted(row) == list(range(count)) for row in rows)
    assert set(Counter(cell for row in rows for cell in enumerate(row)).values()) == {2}
    neighbours = Counter(pair for row in rows for pair in pairwise(row))
    assert list(neighbours.values()) == [2] * count * (count - 1)


def test_beyond_loopback_it_needs_its_token():
    routes = [Route("/", lambda request: PlainTextResponse("in"))]
    client = TestClient(application(routes, Access("secret"), shows_errors=False))
    assert [client.get(path).status_code for path in ("/", "/?token=guess")] == [401, 401]
    assert client.get("/?token=secret").text == client.get("/").text == "in"
    assert client.get("/", headers={"Origin": "http://elsewhere"}).status_code == 403


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["play", "model"], "add --web --out RUN"),
        (["play", "--games", "2"], "is for a track"),
        (["play", "modle", "--web", "--out", "run"], "did you mean 'model'"),
        (["view", "nowhere"], "not a run folder"),
    ],
)
def test_bad_input_gets_one_line(arguments, words):
    done = p2b(*arguments)
    assert (done.returncode, len(done.stderr.splitlines()), words in done.stderr) == (2, 1, True)
