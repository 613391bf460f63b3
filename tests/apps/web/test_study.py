"""A study keeps its people apart, and its design sound."""

import resource
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from pathlib import Path

import httpx
import pytest
from starlette.testclient import TestClient

from pitch2board import analysis, load_rules
from pitch2board.apps.web.games import Games
from pitch2board.apps.web.server import Access, application
from pitch2board.apps.web.study import Design, Study
from pitch2board.game.editions import FOG
from pitch2board.journal.folder import RunFolder
from pitch2board.runs.solo import Venue
from pitch2board.runs.tracks import load_track
from tests.apps.web.pages import Tab
from tests.helpers import p2b

STUDY = ("play", "model", "--web", "--tier", "coach", "--world", "compact", "--scenario", "title")


def joined(address, name, client=None):
    return Tab(f"{address}join", client).press(name=name)


def decisions_by_person(run):
    rows = analysis.load(run, participants=True).decisions
    return dict(Counter(rows.query("agent != 'greedy'")["agent"]))


def test_two_people_and_two_studies_share_one_browser(app):
    with app(*STUDY, "--out", "one") as one, app(*STUDY, "--out", "two") as two:
        ann = joined(one, "Ann")
        bo, cy = joined(one, "Bo", ann.client), joined(two, "Cy", ann.client)
        for tab in (ann, ann, bo, cy, ann):
            tab.press("Plan")
        assert ("Playing as Ann" in ann.text, "Playing as Bo" in bo.text) == (True, True)
        assert "Your name" in Tab(ann.response.url).text
    assert decisions_by_person("one") == {"human:Ann": 3, "human:Bo": 1}
    assert decisions_by_person("two") == {"human:Cy": 1}


def test_a_private_link_opens_in_another_browser_beyond_loopback(app):
    with app(*STUDY, "--out", "run", "--host", "127.0.0.2") as address:
        link = Tab(address).press(name="Ann").press("Plan").link("return/")
        assert Tab(link).press("Plan").fields["turn"] == "0.2"
        assert Tab(link.join("guess")).response.status_code == 401


def test_a_restart_with_other_settings_is_refused(app):
    changes = [("--tier", "manager"), ("--games", 3), ("--seed", 7)]
    with app(*STUDY, "--out", "run", *chain(*changes)):
        pass  # nobody joins, so the settings are not yet fixed
    with app(*STUDY, "--out", "run") as address:
        joined(address, "Ann")
    for change in changes:
        done = p2b(*STUDY, "--out", "run", *change)
        assert done.returncode == 2
        assert ("tier coach" in done.stderr, "--games 8" in done.stderr) == (True, True)


@pytest.mark.parametrize("track", ["knowledge", "ladder", "control"])
def test_nobody_meets_a_world_twice_and_each_game_is_dealt_equally(track):
    specs = load_track(track, {"seeds": "1-2"}).specs(1, FOG)
    design = Design.of(specs, None)
    hands = [design.dealt_to(number, []) for number in range(len(specs))]
    assert {len({(spec.scenario, spec.seed) for spec in hand}) for hand in hands} == {design.games}
    assert Counter(spec for hand in hands for spec in hand) == dict.fromkeys(specs, design.games)
    assert Counter(hand[0] for hand in hands) == dict.fromkeys(specs, 1)
    assert design.dealt_to(3, hands[3][:2]) == hands[3]


def test_while_another_command_holds_the_run_only_a_newcomer_waits(app):
    with app(*STUDY, "--out", "run") as address:
        ann = joined(address, "Ann")
        with RunFolder(Path("run")).claimed(), ThreadPoolExecutor(1) as pool:
            joining = pool.submit(joined, address, "Bo")
            assert ann.press("Plan").fields["turn"] == "0.1"
            bo = joining.result()
            assert (bo.response.status_code, "reload in a minute" in bo.text) == (503, True)
        assert Tab(bo.response.url, bo.client).fields["turn"] == "0.0"


def test_idle_games_hold_no_file(app):
    limits = {resource.RLIMIT_NOFILE: (64, 64)}
    client = httpx.Client(follow_redirects=True, timeout=240)
    with app(*STUDY, "--out", "run", "--seed", 1, limits=limits) as address:
        tabs = [joined(address, f"person {number}", client) for number in range(30)]
        assert {tab.press("Plan").fields["turn"] for tab in tabs} == {"0.1"}


@pytest.fixture
def computer():
    """Makes one browser's client, for a study in this process."""
    track = load_track("model", {"tier": "coach", "world": "compact", "scenario": "title"})
    with closing(Study(Venue(Path("run"), load_rules(), None, None), track, 1)) as study:

        def client(access=None, address="http://127.0.0.1"):
            return TestClient(application(study.routes(), access or Access(), True), address)

        yield client


def test_a_second_volunteer_at_the_same_computer_is_asked_who_they_are(computer):
    ann = joined("/", "Ann", computer()).press("Plan")
    assert "Playing as Ann . Not you?" in ann.text
    asked = Tab("/", ann.client)
    assert ("Who are you?" in asked.text, "turn" in asked.fields) == (True, False)
    assert Tab(asked.link(r"\./\?who="), ann.client).fields["turn"] == "0.1"
    bo = asked.press(name="Bo")
    assert ("Playing as Bo" in bo.text, bo.fields["turn"]) == (True, "0.0")


def test_a_form_for_joining_that_is_used_again_enrols_the_second_person(computer):
    form = Tab("/join", computer())
    key = form.fields["key"]
    form.press(name="Ann")
    assert "Playing as Bo" in Tab("/join", form.client).press(name="Bo", key=key).text


def test_a_page_that_was_left_open_asks_who_is_there_before_it_plays(computer, monkeypatch):
    tab = joined("/", "Ann", computer())
    monkeypatch.setattr(Games, "idle_seconds", 3600)
    tab.press("Plan", play_style="Counter")
    assert ("Are you Ann?" in tab.text, tab.fields["turn"]) == (True, "0.0")
    assert (tab.go_ahead().fields["turn"], tab.fields["play_style"]) == ("0.1", "Counter")


def test_behind_a_proxy_no_cookie_goes_to_other_paths_or_over_http(computer):
    public = "https://hub.example/user/me/proxy/8000/"
    client = computer(Access("secret", public), "https://hub.example")
    assert "Playing as Ann" in Tab(f"{public}?token=secret", client).press(name="Ann").text
    cookies = [(cookie.path, cookie.secure) for cookie in client.cookies.jar]
    assert cookies == [("/user/me/proxy/8000/", True)] * 2
