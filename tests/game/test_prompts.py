import json
import re

import pytest

from pitch2board import Observation, load_rules
from pitch2board.game.text.prompts import briefing, render
from pitch2board.game.text.replies import read_reply
from pitch2board.vocabulary import ObservationFormat
from tests.fake_provider import table
from tests.helpers import act, episode, rules_with


def briefing_for(rules=None, **settings):
    return briefing(episode(**settings).spec, rules or load_rules())


COACHING = {"Continue", "SetLineup", "SetTactics", "SetMatchPlan"}
RECRUITING = COACHING | {"Scout", "MakeBid"}
MANAGING = RECRUITING | {
    "AcceptOffer",
    "RejectOffer",
    "CounterOffer",
    "ListPlayer",
    "RenewContract",
}
LIVE = {"Substitute", "MatchTactics"}


@pytest.mark.parametrize(("control", "live"), [("prematch", set()), ("inmatch", LIVE)])
@pytest.mark.parametrize(
    ("tier", "job"), [("coach", COACHING), ("recruiter", RECRUITING), ("manager", MANAGING)]
)
def test_the_briefing_has_a_readable_example_of_each_action_of_the_job(tier, job, control, live):
    lines = re.findall(r'^\{"action".*', briefing_for(tier=tier, control=control), re.MULTILINE)
    assert {read_reply(line).action for line in lines} == job | live


def test_the_briefing_follows_the_rules_and_not_the_seed():
    assert briefing_for(seed=1) == briefing_for(seed=2)
    assert "A scout takes 9 days" in briefing_for(rules_with(market={"scout_days": 9}))


def test_the_text_holds_the_observation():
    seen = episode().observe()
    squad = {row["id"]: row for row in table(render(seen), "SQUAD")}
    for player in seen.squad:
        row = squad[player.id]
        shown = (int(row["ovr"]), int(row["cond"]), int(row["value"]), int(row["hea"]))
        assert shown == (
            player.ovr,
            player.condition,
            player.market_value,
            player.attributes["heading"],
        )
    assert [row["id"] for row in table(render(seen), "MARKET")] == [
        p.player_id for p in seen.market
    ]


def test_the_json_reads_back():
    seen = episode().observe()
    text = render(seen, ObservationFormat.JSON)
    assert Observation.model_validate(json.loads(text)).model_dump() == seen.model_dump()


def test_a_manager_with_a_full_squad_and_market_is_under_12_kb():
    rich = load_rules().scenarios.title.model_dump() | {"wage_room": 20, "transfer_budget": 10**10}
    rules = rules_with(offers={"unlisted_chance": 0.2}, scenarios={"title": rich})
    game = episode(scenario="title", world="medium", seasons=2, rules=rules)
    seen, full = game.observe(), []
    while not seen.done:
        if (len(seen.squad), len(seen.market)) == (32, 30):
            full.append(len(render(seen).encode()))
        if not seen.market:
            seen = act(game, "Continue")
            continue
        wanted = seen.market[seen.step % len(seen.market)]
        if "MakeBid" in seen.allowed_actions:
            seen = act(game, "MakeBid", player_id=wanted.player_id, fee=2 * wanted.market_value)
        else:
            seen = act(game, "Scout", player_id=wanted.player_id)
    assert len(full) > 50
    assert max(full) < 12_000
