"""The rules of drills, checked through observations alone against a plain search of all plans."""

import copy
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from pitch2board import InputError, analysis, evaluate, load_rules, render
from pitch2board.game.actions import to_command
from pitch2board.game.campaign import CampaignAction
from pitch2board.game.campaign.foresight import tally, verdict_on, worths_of
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.text.prompts import briefing
from pitch2board.game.text.replies import UnreadableError, read_object
from pitch2board.policies.builtin import Greedy, Learner, Planner, Random
from tests.arena.leagues import league_of, turn
from tests.helpers import ONE_WORLD, act, episode, play, wait_for


def coach(**settings):
    return episode(**{"edition": "campaign", "tier": "coach"} | settings)


def rules_from(text):
    Path("mine.toml").write_text(f"[campaign]\n{text}")
    return load_rules("mine.toml", "campaign")


def after(own, levels, drill):
    moved = {name: level + own.drills[drill][name] for name, level in levels.items()}
    return moved if all(0 <= level <= own.limit for level in moved.values()) else levels


def met(match, levels):
    reached = (n for n in match.needs if all(levels[x] >= y for x, y in n.levels.items()))
    return max((round(10 * need.worth) for need in reached), default=0)


def searched(own, depth):
    """Each drill's worth in tenths, by trying every plan."""

    @cache
    def worth(ahead, levels, drill):
        moved = after(own, dict(zip(own.levels, levels, strict=True)), drill)
        more = own.drills if ahead + 1 < min(depth, len(own.calendar)) else ()
        later = (worth(ahead + 1, tuple(moved.values()), each) for each in more)
        return met(own.calendar[ahead], moved) + max(later, default=0)

    return [worth(0, tuple(own.levels.values()), drill) for drill in own.drills]


@pytest.mark.parametrize("rules", ["", "qualities = 7\ndrills = 10\nneed_size = 4"])
def test_levels_follow_the_drills_and_each_season_starts_afresh(rules):
    game, agent, blocked = coach(rules=rules_from(rules), seasons=2), Random(), 0
    seasons, sizes = [], game.rules.campaign
    while not (seen := game.observe()).done:
        own = seen.preparation
        if len(own.calendar) == 38:
            seasons.append(own)
            assert (set(own.levels.values()), seen.standing_plan.drill) == ({6}, "boxes")
            changes = np.array([list(drill.values()) for drill in own.drills.values()])
            assert len(np.unique(changes, axis=0)) == sizes.drills
            assert not (changes.sum(0).any() or changes.sum(1).any())
            assert {len(n.levels) for row in own.calendar for n in row.needs} == {sizes.need_size}
        action = agent.act(seen)
        drill = action.as_dict().get("params", {}).get("drill", seen.standing_plan.drill)
        levels, now = after(own, own.levels, drill), game.act(action).preparation
        blocked += levels == own.levels
        if len(own.calendar) > 1:
            assert (now.levels, now.calendar) == (levels, own.calendar[1:])
            assert now.last_worth == met(own.calendar[0], levels) / 10
    assert blocked and seasons[0].drills != seasons[1].drills


@pytest.mark.parametrize("seed", [1, 2])
def test_worths_are_those_of_a_search_of_every_plan(seed):
    game, agent = coach(seed=seed), Random(seed)
    while not (seen := game.observe()).done:
        record = game.simulation.seats["preparation"]
        for depth in (1, 2, 5, *([38] if seen.step in (30, 31, 37) else ())):
            assert worths_of(record, depth) == searched(seen.preparation, depth)
        game.act(agent.act(seen))


@pytest.mark.parametrize("kept_states", [200_000, 300])
def test_the_losses_add_up_to_the_shortfall_from_the_best_plan(kept_states, monkeypatch):
    monkeypatch.setattr("pitch2board.game.campaign.foresight._KEPT_STATES", kept_states)
    seed = kept_states  # another world, so that no search is left from the other case
    best = play(coach(seed=seed), Planner()).preparation.season_worth
    game, agent = LocalGame(coach(seed=seed), "practice"), Random()
    while not game.done:
        game.decide(agent.act(game.observe()))
    assert sum(x.drill.loss + x.drill.worth for x in game.decisions) == pytest.approx(best)
    assert all((x.drill.name in x.drill.best) == (x.drill.loss == 0) for x in game.decisions)


def test_a_choice_tests_only_the_depths_that_first_rule_something_out():
    mistaken = np.array(
        # Drill 0 is always wrong, 1 from depth 4 on, 2 only at depth 2, and 3 only for a season.
        [[1, 0, 0, 0], [1, 0, 1, 0], [1, 1, 0, 0], [1, 1, 0, 0], [1, 1, 0, 0], [1, 1, 0, 1]],
        bool,
    )
    every = {1: 3 / 4, 4: 2 / 3, 38: 1 / 2}
    assert [tally(mistaken, drill) for drill in range(4)] == [
        {"tests": {1: 3 / 4}, "ruled_out_at": 1},
        {"tests": {1: 3 / 4, 4: 2 / 3}, "ruled_out_at": 4},
        {"tests": every, "ruled_out_at": None},
        {"tests": every, "ruled_out_at": 38},
    ]


def test_planning_gains_about_what_the_calendar_lists():
    def totals(agent, seed):
        game = LocalGame(coach(seed=seed, scenario="moneyball"), "practice")
        while not game.done:
            game.decide(agent.act(game.observe()))
        return np.sum([(line.expected_score, line.drill.worth) for line in game.decisions], axis=0)

    gained, listed = np.mean([totals(Planner(), n) - totals(Learner(), n) for n in range(3)], 0)
    assert gained > 10 and listed == pytest.approx(gained, rel=0.15)


@pytest.mark.parametrize("name", ["sprints", "rondo", "3"])  # only a larger game has rondo
def test_a_drill_that_does_not_exist_is_rejected_and_the_standing_one_runs(name):
    game, twin = coach(), coach()
    action = read_object(
        {"action": "SetTactics", "style": "Counter", "drill": name}, CampaignAction
    )
    assert verdict_on(game.simulation, to_command(action)).name == "boxes"
    assert "rejected and changed nothing: there is no such drill" in (
        game.act(action).last_action_result
    )
    act(twin, "Continue")
    assert game.digest == twin.digest


def test_a_drill_is_read_loosely_and_never_dropped():
    seen = coach().act(read_object({"action": "set tactics", "Drill": " Maze"}, CampaignAction))
    assert (seen.standing_plan.drill, seen.standing_plan.play_style) == ("maze", "Balanced")
    for blank in ("", None):
        plan = {"action": "SetTactics", "play_style": "Counter", "drill": blank}
        assert read_object(plan, CampaignAction).params.drill is None
    with pytest.raises(UnreadableError, match="Continue does not take drill; only SetLineup, "):
        read_object({"action": "Continue", "params": {"drill": "maze"}}, CampaignAction)


def test_a_drill_set_on_a_market_day_runs_once_before_the_match_and_not_in_it():
    game = episode(edition="campaign", control="inmatch")
    own = act(game, "SetTactics", drill="maze").preparation
    assert wait_for(game, lambda seen: seen.is_matchday).preparation == own
    stops = [act(game, "Continue").preparation for _ in range(5)]
    assert {(str(x.levels), len(x.calendar)) for x in stops} == {
        (str(after(own, own.levels, "maze")), 37)
    }


def test_both_seats_of_a_meeting_get_their_bonus():
    league = league_of(20, edition="campaign", tier="coach")
    plain = copy.deepcopy(league)
    league.seats["preparation"]["needs"]["levels"] = 0
    plain.games["world"]["switches"]["drills"] = False
    bonuses = {}
    for each in (league, plain):
        turn(each)
        bonuses[each] = each.seats["match"]["sides"]["sheet"]["rating"][:, :, 0]
    assert (bonuses[league] - bonuses[plain] >= 2).all()
    assert len({seat["drills"].tobytes() for seat in league.seats["preparation"]}) == 1


@pytest.mark.parametrize("tier", ["coach", "manager"])
def test_no_prompt_is_longer_than_fogs(tier):
    lengths = {}
    for edition in ("fog", "campaign"):
        game = episode(edition=edition, tier=tier, knowledge="told")
        text, own = briefing(game.spec, game.rules), lengths.setdefault(edition, {})
        while not (seen := game.observe()).done:
            own[seen.date, seen.decision] = len(text + (shown := render(seen)))
            if edition == "campaign":
                assert ("\nCALENDAR" in shown) == ("SetTactics" in seen.allowed_actions)
                assert ("\nMARKET" in shown) == seen.transfer_window_open
            game.act(Greedy().act(seen))
    ratios = [n / lengths["fog"][x] for x, n in lengths["campaign"].items() if x in lengths["fog"]]
    assert np.mean(ratios) < 0.95 and max(ratios) <= 1


@pytest.mark.parametrize(
    ("text", "words"),
    [("qualities = 8", "less than or equal to 7"), ("qualities = 7\ndrills = 5", "at most drills")],
)
def test_a_game_that_cannot_be_planned_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        rules_from(text)


class OnlyDrills:
    def act(self, observation):
        drills = list(observation.preparation.drills)
        return {"action": "SetTactics", "params": {"drill": drills[observation.step % 2]}}


def test_a_new_drill_does_not_hide_a_neglected_team():
    agents = {"policy": {"drills": OnlyDrills, "idle": "passive"}, "edition": "campaign"}
    rows = evaluate(out="run", **agents, **ONE_WORLD).seasons.set_index("agent")["neglected"]
    assert min(rows["drills"], rows["idle"]) > 19 and rows["greedy"] == 0


class OneDrill:
    def act(self, observation):
        return {"action": "SetTactics", "params": {"drill": min(observation.preparation.drills)}}


def test_keeping_a_drill_is_no_loop():
    runs = evaluate(OneDrill, out="run", edition="campaign", **ONE_WORLD)
    assert runs.seasons["idle"].max() >= 37 and analysis.findings(runs) == []
