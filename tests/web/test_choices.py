"""A person's move does what they chose, or is refused for free."""

import re
from contextlib import ExitStack, closing
from html import unescape
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from pitch2board import Episode, analysis, load_rules
from pitch2board.journal.manifest import AgentCard
from pitch2board.running.solo import Venue
from pitch2board.web.access import Access
from pitch2board.web.games import Games
from pitch2board.web.playing import GameSite
from pitch2board.web.server import application
from tests.web.pages import Tab

pytestmark = pytest.mark.slow


@pytest.fixture
def game():
    """Opens a game in a tab, whose `referee` is the game's."""
    with ExitStack() as stack:

        def opened(tier="coach", **settings):
            spec = Episode(tier, world="compact", **{"seed": 1} | settings).spec
            card = AgentCard(label="me", kind="person", identity={})
            games = Games(Venue(Path("run"), load_rules(), None, None), card, [spec], endless=True)
            app = application(
                stack.enter_context(closing(GameSite(games))).routes(), Access(), True
            )
            tab = Tab("/", stack.enter_context(TestClient(app, "http://127.0.0.1")))
            tab.referee = games.referee
            return tab

        yield opened


def test_an_eleven_that_the_assistant_changes_is_seen_first(game):
    tab = game()
    best = max((p for p in tab.referee.observation.squad if p.starts_as), key=lambda p: p.ovr)
    ten = [player for player in tab.fields["player_ids"] if player != best.id]
    tab.press("Plan", player_ids=ten)
    assert f"Your assistant fills the eleven with {best.name}" in tab.text
    assert (tab.referee.decisions, tab.fields["player_ids"]) == ([], ten)
    assert "Nothing has been played or saved" in tab.press("Plan", player_ids=ten[1:]).text
    tab.press("Plan")
    assert set(tab.referee.decisions[0].action["params"]["player_ids"]) == set(ten[1:])
    tab.press("Plan", player_ids=[])
    assert re.search("To rest [^,]+, .* pick someone else", tab.text)


def test_an_absent_pick_is_marked_and_his_stand_in_never_enters_the_plan(game):
    def absent(tab):
        seen = tab.referee.observation
        return [p for p in seen.squad if p.injured and p.id in seen.standing_plan.player_ids]

    tab = game().until(absent)
    hurt, picks, squad = absent(tab)[0], tab.fields["player_ids"], tab.referee.observation.squad
    assert f'{hurt.name}<br><b class="loss">injured</b>' in unescape(tab.html)
    assert f"{hurt.name} is injured, and will not play" in tab.text
    out = next(p.id for p in squad if p.id in picks and p.starts_as not in (None, "GK"))
    spare = next(p.id for p in squad if p.id not in picks and not (p.starts_as or p.injured))
    mine = [spare if player == out else player for player in picks]
    tab.press("Plan", player_ids=mine).press("Plan")
    assert set(tab.referee.observation.standing_plan.player_ids) == set(mine) > {hurt.id}


def test_no_choice_in_a_match_is_dropped(game):
    tab = game(control="inmatch").press("Plan")
    match = tab.referee.observation.live_match
    change = {"player_out_id": match.field[-1].id, "player_in_id": match.bench[-1].id}
    assert "choose both" in tab.press("Plan", player_out_id=change["player_out_id"]).text
    assert "not both" in tab.press("Plan", play_style="Counter", **change).text
    assert (tab.fields["play_style"], len(tab.referee.decisions)) == ("Counter", 1)
    tab.press("Plan", play_style=match.play_style.value)
    assert tab.referee.decisions[-1].action == {"action": "Substitute", "params": change}


def test_a_choice_elsewhere_on_the_page_is_dropped_only_after_a_warning(game):
    tab = game("manager")
    target = tab.referee.observation.market[0]
    fee = f"fee-{target.player_id}"
    assert "press its button" in tab.press("Enter", **{fee: "9m"}).text
    tab.press("Continue", play_style="Counter")
    assert f"change to the team or its tactics and to the fee for {target.player_name}" in tab.text
    assert (tab.referee.decisions, tab.fields[fee]) == ([], "9m")
    assert len(tab.press("Continue").referee.decisions) == 1


def test_a_fee_that_has_lost_its_unit_is_refused(game):
    tab = game("manager").until(lambda tab: tab.kind == "an offer")
    seen = tab.referee.observation
    offer, target = seen.offers[0], seen.market[0]
    usual = {name: tab.fields[name] for name in tab.fields if name.startswith("fee-")}
    counter = f"CounterOffer {offer.player_id} {offer.offer_id}"
    assert "which is less than" in tab.press(counter, **{f"fee-{offer.offer_id}": "5,550"}).text
    tab.press(f"MakeBid {target.player_id}", **usual | {f"fee-{target.player_id}": "1,550"})
    assert ("a fee is in euros" in tab.text, tab.referee.observation.step) == (True, seen.step)
    tab.press(counter, **usual)
    assert tab.referee.decisions[-1].action["params"]["fee"] == offer.suggested_counter


def test_a_signing_on_a_matchday_is_confirmed(game):
    tab = game("manager").until(lambda tab: tab.kind == "matchday")
    target = min(tab.referee.observation.market, key=lambda p: p.market_value)
    tab.press(f"MakeBid {target.player_id}", **{f"fee-{target.player_id}": 3 * target.market_value})
    assert tab.referee.decisions[-1].signed
    assert re.search(f'role="status">[^<]*{target.player_name}', unescape(tab.html))


def test_the_pages_alone_say_how_to_play_and_the_last_is_of_that_game(game):
    tab = game()
    for words in ("Only league points are scored", "Ovr is ability", "Cond is", "Fit is"):
        assert words in tab.text
    assert ('id="rules"' in tab.html, "uses up the decision" in tab.text) == (True, False)
    for seed in (1, 2):
        tab.until(lambda tab: tab.kind == "the final whistle")
        rows = analysis.load("run").seasons.query(f"seed == {seed}").set_index("agent")
        own, greedy = (f"{score:g}" for score in rows.loc[["me", "greedy"], "score"])
        assert f"Your score is {own}. greedy, a simple script, scored {greedy}" in tab.text
        assert f"gap to greedy {rows.loc['me', 'expected_gap']:+z.1f}" in tab.text
        assert tab.press().kind == "matchday"
