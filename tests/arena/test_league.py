import copy
from itertools import product

import numpy as np
import pytest

from pitch2board import InputError, load_rules, render
from pitch2board.game.actions import CONTINUE, Action, to_action, to_command
from pitch2board.game.agent import command
from pitch2board.game.league import SeatMove
from pitch2board.game.referee.arena import LiveBarrier, SeatGame, play_turn, replayed_seat
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.simulation import seated_clubs
from pitch2board.game.text.prompts import briefing
from pitch2board.policies.builtin import Reader, script_named
from pitch2board.sim.jit.records import as_bytes
from pitch2board.sim.seat import luck
from pitch2board.sim.seat.state import IN_MATCH, MARKET, MATCHDAY, OFFER, Effect, Verb
from tests.arena.leagues import league_of, moves_of, turn, world_of
from tests.game.test_properties import HARSH, check_world
from tests.helpers import rules_with


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tier", "control", "edition"),
    [
        *product(("coach", "recruiter", "manager"), ("prematch", "inmatch"), ("classic", "fog")),
        ("manager", "inmatch", "campaign"),
    ],
)
def test_one_seat_is_the_solo_game(tier, control, edition):
    league = league_of(
        1, edition=edition, tier=tier, control=control, seasons=1 + (control == "prematch")
    )
    seat = SeatGame(LiveBarrier(league, [], lambda turn: None, {}), 0, "practice")
    solo = LocalGame.of(league.spec.alone(), league.rules, "practice")
    script = script_named("random", league.rules)
    assert briefing(seat.spec, league.rules) == briefing(solo.spec, league.rules)
    while not solo.done:
        action = to_action(script(solo.episode.simulation), solo.episode.edition.action)
        if solo.steps % 4:
            assert seat.episode.play(action) == solo.episode.play(action)
        else:
            assert seat.observe().model_dump_json() == solo.observe().model_dump_json()
            assert seat.decide(action) == solo.decide(action)
    assert seat.done
    assert seat.seasons_after(0) == solo.seasons_after(0)


def test_the_seats_have_the_nearest_clubs_under_the_same_scenario():
    league = league_of(4, scenario="title")
    assert seated_clubs(league.rules, league.spec) == [1, 0, 2, 3]
    clubs = world_of(league).clubs[:5]
    assert (clubs["transfer_budget"] == 100_000_000).tolist() == [True] * 4 + [False]
    assert sorted(league_of(20, scenario="crisis").seats["club"]) == list(range(20))


@pytest.mark.slow
@pytest.mark.parametrize(("edition", "rules"), [("classic", HARSH), ("fog", None)])
def test_money_and_players_are_conserved_under_random_play_by_twenty(edition, rules):
    league, before, effects = (
        league_of(20, rules, edition, seasons=2, scenario="title"),
        None,
        set(),
    )
    while league.due:
        turn(league, "random")
        before = check_world(world_of(league), before)
        effects |= set(league.seats["verdict"]["effect"])
    assert {Effect.SIGNED, Effect.SOLD} <= effects
    assert effects & {Effect.OUTBID, Effect.NO_LONGER_SPARE, Effect.BIDDER_SPENT}
    records = world_of(league).clubs[:40]["record"]
    assert set(records["won"] + records["drawn"] + records["lost"]) == {38}
    assert records["scored"].sum() == records["conceded"].sum()


def at_the_market(seats=2, **settings):
    league = league_of(seats, scenario="title", **settings)
    while league.seats[0].decision != MARKET:
        turn(league, "passive")
    lists = [league.simulation(seat).view()[0].market for seat in range(2)]
    wanted = np.intersect1d(*(own["number"][own["can_bid"] > 0] for own in lists))
    return league, int(min(wanted, key=lambda x: lists[0]["value"][lists[0]["number"] == x]))


@pytest.mark.parametrize("winner", [0, 1])
def test_the_higher_bid_wins_and_the_beaten_bidder_is_told(winner):
    league, player = at_the_market()
    fees = {winner: 90_000_001, 1 - winner: 90_000_000}
    bids = {
        seat: Action(action="MakeBid", params={"player_id": f"P{player}", "fee": fee})
        for seat, fee in fees.items()
    }
    line, _ = play_turn(league, bids, {})
    assert [(c.seat, c.fee, c.outbid) for c in line.contests] == [
        (winner, 90_000_001, {1 - winner: 90_000_000})
    ]
    budgets = world_of(league).clubs["transfer_budget"][league.seats["club"]]
    assert (budgets[winner], budgets[1 - winner]) == (9_999_999, 100_000_000)
    while 1 - winner not in league.due:
        turn(league, "passive")
    told = SeatGame(LiveBarrier(league, [], [].append, {}), 1 - winner, "practice").observe()
    assert "was beaten: another agent's club has signed him" in told.last_action_result
    assert player not in league.simulation(1 - winner).view()[0].market["number"]


def test_equal_bids_are_settled_by_lot_and_not_by_seat():
    winners = []
    for seed in range(40):
        league, player = at_the_market(seed=seed)
        bid = command(Verb.MAKE_BID, player, amount=90_000_000)
        turn(league, s0=bid, s1=bid)
        winners += np.flatnonzero(league.seats["verdict"]["effect"] == Effect.SIGNED).tolist()
    assert len(winners) == 40
    assert 12 <= sum(winners) <= 28


def test_a_bidder_cannot_spend_the_same_money_on_two_seats_players():
    league = league_of(2, rules_with(offers={"unlisted_chance": 1.0}), scenario="moneyball")
    assert league.seats["decision"].tolist() == [OFFER, OFFER]
    offers, world = league.seats["offers"][:, 0], world_of(league)
    offers["bidder"], offers["fee"] = 0, (2_000_000, 3_000_000)
    world.clubs["transfer_budget"][0], world.clubs["wage_budget"][0] = 4_000_000, 10**10
    players = world.players["number"][offers["row"]]
    sales = [
        command(Verb.ACCEPT_OFFER, *each) for each in zip(players, offers["number"], strict=True)
    ]
    turn(league, s0=sales[0], s1=sales[1])
    assert league.seats["verdict"]["effect"].tolist() == [Effect.BIDDER_SPENT, Effect.SOLD]
    assert world.clubs["transfer_budget"][0] == 1_000_000


def with_other_secrets(league, watcher):
    """A copy in which everything is changed that the other seats know or plan, and nobody sees."""
    twin = copy.deepcopy(league)
    world, others = world_of(twin), [seat for seat in range(len(twin.seats)) if seat != watcher]
    theirs = np.isin(world.players["club"], twin.seats["club"][others])
    for name in ("ovr", "potential", "unseen", "condition", "morale"):
        world.players[name][theirs] -= 7
    world.players["listed"][theirs] ^= 1
    for seat in others:
        for name in ("plan", "dossiers", "offers", "market", "evidence", "verdict"):
            twin.seats[name][seat] = 0
        for name in ("facilities", "news", "news_count", "swung_player"):
            world.offices[name][seat] = 0
        for name in ("balance", "transfer_budget", "wage_budget"):
            world.clubs[name][twin.seats["club"][seat]] += 12345
    return twin


@pytest.mark.slow
@pytest.mark.parametrize("edition", ["classic", "fog"])
def test_no_view_depends_on_another_seats_hidden_state(edition):
    league, count = league_of(20, edition=edition, control="inmatch"), 0
    while due := league.due:
        if (count := count + 1) % 3 == 0:
            seat = due[count % len(due)]
            own, other = (
                x.simulation(seat).view() for x in (league, with_other_secrets(league, seat))
            )
            assert as_bytes(own).tobytes() == as_bytes(other).tobytes()
        turn(league, "greedy")


def test_seats_get_their_notices_for_different_matches():
    advice = league_of(2, edition="fog").seats["evidence"]["notices"]["advice"]
    assert advice.any(axis=1).all()
    assert (advice[0] != advice[1]).any()


def test_a_seat_is_told_which_clubs_are_agents_and_cannot_play_on_alone():
    league = league_of(3, tier="coach")
    seats = [replayed_seat(league.spec.at_seat(n), league.rules, "practice", []) for n in range(3)]
    seen = [seat.observe() for seat in seats]
    assert seen[0].agent_clubs == sorted(each.team_name for each in seen[1:])
    assert f"Clubs run by other agents: {', '.join(seen[0].agent_clubs)}\n" in render(seen[0])
    assert "2 other clubs are run by agents" in briefing(seats[0].spec, league.rules)
    with pytest.raises(InputError, match="without the other seats"):
        copy.deepcopy(seats[0].episode).act(CONTINUE)


def test_a_seats_luck_free_score_allows_for_the_other_sides_changes():
    league = league_of(20, tier="coach", control="inmatch")
    skip = to_command(CONTINUE)
    totals = np.zeros(20)
    while league.seats[0].step < 5:
        reckless = Action(
            action="MatchTactics", params={"play_style": "Attacking", "formation": "3-5-2"}
        )
        moves = {seat: SeatMove(skip, skip) for seat in range(20)}
        if league.seats[0].decision == IN_MATCH and league.seats[0].step == 2:
            before = [
                luck.match_worth(copy.deepcopy(league.simulation(n)).games, 128) for n in range(20)
            ]
            moves[0] = SeatMove(to_command(reckless), skip)
            gains = league.decide(moves)
            after = [
                luck.match_worth(copy.deepcopy(league.simulation(n)).games, 128) for n in range(20)
            ]
            assert [gains[n].expected_score for n in range(20)] == list(np.subtract(after, before))
            moved = [seat for seat in range(20) if gains[seat].expected_score]
            assert set(league.seats["club"][moved]) == set(league.seats[0].match.sides["club"])
            assert [seat for seat in range(20) if gains[seat].edge] == [0]
        else:
            gains = league.decide(moves)
        totals += [gains[seat].expected_score for seat in range(20)]
        league.advance()
    assert league.seats[0].decision == MATCHDAY
    assert 2 * 10 < totals.sum() < 3 * 10


@pytest.mark.slow
def test_the_reader_counters_a_cycle_and_is_the_learner_against_rivals():
    league, rules = league_of(10, tier="coach"), load_rules()
    reader, learner = (script_named(name, rules) for name in ("reader", "learner"))
    edges, matchup = {reader: 0.0, learner: 0.0}, np.array(rules.tactics.matchup)
    agent, turns = Reader(), []
    while league.due:
        seat, style = league.simulation(0), (0, 3, 4)[league.seats[0].step % 3]
        chosen = {script: script(seat) for script in edges}
        if seat.view()[0].fixtures[0].opponent in seat.agent_clubs:
            for script, commands in chosen.items():
                edges[script] += (matchup - matchup.T)[commands[0].style, style]
        else:
            assert to_action(chosen[reader]) == to_action(chosen[learner])
        shown = SeatGame(LiveBarrier(league, turns, turns.append, {}), 0, "practice").observe()
        assert agent.act(shown) == to_action(chosen[reader])
        moves = moves_of(league)
        for move in moves.values():
            move.commands[0].style = style
        league.decide(moves | {0: SeatMove(chosen[reader])})
        league.advance()
    assert edges[reader] > edges[learner] + 8
