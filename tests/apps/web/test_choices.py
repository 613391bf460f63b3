"""A person's move does what they chose, or is refused for free."""

import re
from contextlib import ExitStack, closing
from html import unescape
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from pitch2board import Episode, analysis, load_rules
from pitch2board.apps.web.games import Games
from pitch2board.apps.web.playing import GameSite
from pitch2board.apps.web.server import Access, application
from pitch2board.game.actions import CONTINUE
from pitch2board.game.names import number_of, player_name
from pitch2board.journal.manifest import AgentCard
from pitch2board.runs.solo import Venue
from pitch2board.vocabulary import Formation
from tests.apps.web.pages import Tab

pytestmark = pytest.mark.slow


@pytest.fixture
def game():
    """Opens a game in a tab, whose `referee` is the game's."""
    with ExitStack() as stack:

        def opened(tier="coach", edition=None, **settings):
            """Stops the last server, so that the same settings are a restart."""
            stack.close()
            rules = load_rules(None, edition)
            spec = Episode(tier, world="compact", rules=rules, **{"seed": 1} | settings).spec
            card = AgentCard(label="me", kind="person", identity={})
            games = Games(Venue(Path("run"), rules, None, None), card, [spec], endless=True)
            app = application(
                stack.enter_context(closing(GameSite(games))).routes(), Access(), True
            )
            tab = Tab("/", stack.enter_context(TestClient(app, "http://127.0.0.1")))
            tab.games, tab.referee = games, games.referee
            return tab

        yield opened


def skip_to(tab, reached):
    """Continue, without drawing any page, until the observation is `reached`. Then show it."""
    while not reached(tab.games.open().seen):
        tab.games.take(CONTINUE)
    return tab.open("/")


def skip_to_kind(tab, decision):
    return skip_to(tab, lambda seen: seen.decision == decision)


def finished(tab):
    """Skip to a Coach's last match, and play that from its page."""
    return skip_to(tab, lambda seen: seen.step == 37).press("Plan")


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
    def absent(seen):
        return [p for p in seen.squad if p.injured and p.id in seen.standing_plan.player_ids]

    tab = skip_to(game(), absent)
    seen = tab.referee.observation
    hurt, picks, squad = absent(seen)[0], tab.fields["player_ids"], seen.squad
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
    tab.press("Plan", play_style=match.play_style.value).go_ahead()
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
    tab = skip_to_kind(game("manager"), "offer")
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
    tab = skip_to_kind(game("manager"), "matchday")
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
        assert finished(tab).kind == "the final whistle"
        rows = analysis.load("run").seasons.query(f"seed == {seed}").set_index("agent")
        own, greedy = (f"{score:g}" for score in rows.loc[["me", "greedy"], "score"])
        assert f"Your score is {own}. greedy, a simple script, scored {greedy}" in tab.text
        assert f"gap to greedy {rows.loc['me', 'expected_gap']:+z.1f}" in tab.text
        assert tab.press().kind == "matchday"


def keeper_and_striker(seen):
    """The best spare keeper, and a starting striker."""
    return (
        next(p for p in seen.squad if p.position == "GK" and not p.starts_as),
        next(p for p in seen.squad if p.starts_as == "ST"),
    )


def shown_places(tab):
    """The place of each player on the warning's pitch, by name."""
    warning = unescape(tab.html).partition('role="alert"')[2].partition("</div>\n</div>")[0]
    return dict(re.findall(r"</b>([^<]+)<br>(?:<mark>\w+ as )?(\w+)", warning))


@pytest.mark.parametrize("edition", ["classic", "fog"])
def test_a_second_keeper_is_seen_out_of_place_before_kick_off(game, edition):
    tab = game(edition=edition, control="inmatch")
    keeper, striker = keeper_and_striker(tab.referee.observation)
    picks = [keeper.id if p == striker.id else p for p in tab.fields["player_ids"]]
    shown = shown_places(tab.press("Plan", player_ids=picks))
    assert re.search(r"\(GK\) plays \w+, 40 points out of place", tab.text)
    assert tab.referee.decisions == []
    match = tab.go_ahead().referee.observation.live_match
    assert shown == {p.name: p.playing_as for p in match.field}


@pytest.mark.parametrize("stops", [0, 1])
def test_the_places_in_a_new_formation_are_seen_first(game, stops):
    tab = skip_to(game(control="inmatch"), lambda seen: seen.step == stops)
    other = next(shape.value for shape in Formation if shape != tab.fields["formation"])
    shown = shown_places(tab.press("Plan", formation=other))
    assert len(tab.referee.decisions) == stops
    match = tab.go_ahead().referee.observation.live_match
    assert (match.formation, shown) == (other, {p.name: p.playing_as for p in match.field})


def test_an_outfield_player_is_seen_in_goal_before_he_comes_on(game):
    tab = game(control="inmatch").press("Plan")
    match = tab.referee.observation.live_match
    spare = next(p for p in match.bench if p.position != "GK")
    tab.press("Plan", player_out_id=match.field[0].id, player_in_id=spare.id)
    assert f"{spare.name} ({spare.position}) plays GK, 40 points out of place" in tab.text
    assert (shown_places(tab)[spare.name], len(tab.referee.decisions)) == ("GK", 1)
    assert tab.go_ahead().referee.decisions[-1].action["action"] == "Substitute"


def test_a_change_of_like_for_like_is_played_at_once(game):
    tab = game()
    seen = tab.referee.observation
    spare, first = keeper_and_striker(seen)[0], next(p for p in seen.squad if p.starts_as == "GK")
    tab.press(
        "Plan", player_ids=[spare.id if p == first.id else p for p in tab.fields["player_ids"]]
    )
    assert len(tab.referee.decisions) == 1


def test_another_world_goes_on_after_a_restart(game):
    before = finished(game()).press().press("Plan")
    after = game()
    assert (after.referee.spec.seed, after.fields) == (2, before.fields)
    assert "Full time" in after.text
    assert len(after.press("Plan", **before.fields).referee.decisions) == 2


def test_another_world_is_never_one_that_is_already_finished(game):
    finished(game(seed=2))
    assert finished(game()).press().kind == "matchday"
    assert game().referee.spec.seed == 3


def test_a_page_of_another_game_at_the_same_address_plays_nothing(game):
    old = game().fields
    tab = game(seed=7).press("Plan", **old)
    assert ("or was in another game" in tab.text, tab.referee.decisions) == (True, [])


@pytest.mark.parametrize("edition", ["classic", "fog"])
def test_the_last_match_is_shown_and_luck_is_told_apart(game, edition):
    tab = finished(game(edition=edition))
    seen = tab.referee.observation
    last = seen.recent_results[0]
    score = f"{last.goals_for}-{last.goals_against}"
    assert f"Full time: {seen.team_name} {score} {last.opponent}" in tab.text
    rows = analysis.load("run").seasons.set_index("agent")
    for name, column in (
        ("As the matches ended", "score"),
        ("Without match luck", "expected_score"),
    ):
        own, greedy = rows.loc[["me", "greedy"], column]
        assert f"{name} {own:.1f} {greedy:.1f} {own - greedy:+z.1f}" in tab.text
    assert "Without match luck: this game" in tab.text


@pytest.mark.parametrize("edition", ["classic", "fog"])
def test_a_scouted_player_who_goes_is_named_once_even_after_a_restart(game, edition):
    settings = {"tier": "recruiter", "edition": edition, "control": "inmatch"}
    tab, scouted, lost = game(**settings), set(), set()
    while tab.referee.observation.transfer_window_open:
        button = [each for each in tab.buttons if each.startswith("Scout")][-1]
        scouted.add(button.split()[1])
        tab.press(button)
        if tab.kind == "in the match":
            skip_to(tab, lambda seen: not seen.live_match)
        seen = tab.referee.observation
        lost = scouted - {p.player_id for p in seen.market}
        scouted -= lost
        for player in lost:
            said = rf"{player_name(number_of(player, 'P'))} (has gone from|is off) the market"
            assert len(re.findall(said, tab.text)) == 1
        if lost:
            tab, text = game(**settings), tab.text
            assert tab.text == text
    assert lost
    assert "scouts' reports and prices have lapsed" in tab.text


def test_waiting_says_how_many_market_days_it_skips(game):
    def is_market_day_or_spring(seen):
        return seen.decision == "market" or seen.date >= "2027-02"

    tab, skipped = game("recruiter"), []
    while skip_to(tab, is_market_day_or_spring).referee.observation.date < "2027-02":
        most = int(re.search(r"Wait for news: skip up to (\d+) market day", tab.text)[1])
        start = len(tab.referee.decisions)
        skipped.append(len(tab.press("Wait").referee.decisions) - start)
        assert f"You waited through {skipped[-1]} market day" in tab.text
        assert skipped[-1] == most if tab.kind == "matchday" else skipped[-1] < most
    assert skipped[0] == 15


def test_continue_says_what_it_gives_up(game):
    tab = game("manager")
    assert "Continue gives up today's" in tab.text
    assert "Continue leaves the offer to lapse" in skip_to_kind(tab, "offer").text
    assert "Continue does not renew him" in skip_to_kind(tab, "contract").text


def test_a_sale_on_a_matchday_shows_who_would_be_out_of_place(game):
    def sales(seen):
        picks = [p for p in seen.squad if p.starts_as and seen.is_matchday]
        return [(p, o) for p in picks for o in seen.offers if o.player_id == p.id]

    tab = skip_to(game("manager", seed=2), sales)
    sold, offer = sales(seen := tab.referee.observation)[0]
    tab.press(f"AcceptOffer {sold.id} {offer.offer_id}")
    assert ("points out of place" in tab.text, tab.referee.observation.step) == (True, seen.step)
    assert (len(shown_places(tab)), sold.name in shown_places(tab)) == (11, False)
