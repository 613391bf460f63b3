import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitch2board import Action
from pitch2board.game.text.replies import UnreadableError, read_reply

BID = {"action": "MakeBid", "params": {"player_id": "P12345", "fee": 12_500_000}}
CLEAN = '{"action": "MakeBid", "params": {"player_id": "P12345", "fee": 12500000}}'


@pytest.mark.parametrize(
    "reply",
    [
        CLEAN,
        f"```json\n{CLEAN}\n```",
        f"We need a striker {{badly}}.\n\n{CLEAN}\nThat's my action: a bid.",
        f'<think>Perhaps {{"action": "Continue"}}?</think>{CLEAN}',
        f'Perhaps {{"action": "Continue"}}?</think>\n{CLEAN}',
        f'Not {{"action": "Continue"}}, but {CLEAN}',
        f"[{CLEAN}]",
        f'{{"reason": "a {{good}} buy", "action": {CLEAN}}}',
        '{"Action": "make_bid", "Params": {"playerId": "p12345", "Fee": "12,500,000"}}',
        '{"params": {"player_id": 12345, "fee": "€12.5M"}, "action": "MAKEBID"}',
        '{"action": "MakeBid", "player_id": "K. Varen (P12345)", "fee": 1.25e7, "why": "pace"}',
        "{'action': 'MakeBid', 'arguments': {'player_id': 'P12345', 'fee': '12.5 million',},}",
        '{action: "MakeBid", params: {player_id: "P12345", // the best\n fee: "12500000"}}',
    ],
)
def test_a_bid_as_models_write_it(reply):
    assert read_reply(reply).as_dict() == BID


@pytest.mark.parametrize(
    "reply",
    [
        "Continue",
        "**continue.**",
        "{'action': 'Continue', 'params': None}",
        '{"action":"continue","params":{}}',
    ],
)
def test_continue_as_models_write_it(reply):
    assert read_reply(reply).as_dict() == {"action": "Continue"}


def test_a_plan_with_loose_names():
    loose = '{"player_ids": "P1, p2", "style": "high-press", "formation": 442}'
    reply = f'{{"action": "set match plan", "params": {loose}}}'
    params = {"player_ids": ["P1", "P2"], "play_style": "HighPress", "formation": "4-4-2"}
    assert read_reply(reply).as_dict() == {"action": "SetMatchPlan", "params": params}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "is empty"),
        ("I would continue to watch him.", "no JSON object"),
        (f"<think>{CLEAN} or else", "is empty"),
        (f'{{"action": "Continue"}} No, rather {CLEAN[:-9]}', "not valid JSON"),
        ('{"action": "Sack"}', "unknown action name 'Sack'"),
        ('{"action": "MakeBid", "params": {"player_id": "P1"}}', "needs fee"),
        (CLEAN.replace("12500000", "12.5"), "whole number of euros"),
        (CLEAN.replace("12500000", '"12.500"'), "whole number of euros"),
        (CLEAN.replace("12500000", '"12,5M"'), "whole number of euros"),
        (CLEAN.replace("12500000", "true"), "whole number of euros"),
        (CLEAN.replace("12500000", "NaN"), "whole number of euros"),
        ('{"action": "SetTactics", "params": {"play_style": "Fast"}}', "choose from Balanced"),
        ("{" * 100_000 + '"action": 1', "not valid JSON"),
        ("x" * 1_000_001, "longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_meaning_is_never_guessed(reply, reason):
    with pytest.raises(UnreadableError, match=reason):
        read_reply(reply)


PIECES = [
    *'{}[]:,"',
    '"action"',
    '"params"',
    '"fee"',
    '"MakeBid"',
    '"\\ud800"',
    "9" * 5000,
    "1e999",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8), st.integers(0, len(CLEAN))
)
@pytest.mark.slow
def test_any_text_is_an_action_that_can_be_stored_or_is_unreadable(pieces, cut):
    try:
        action = read_reply(CLEAN[:cut] + "".join(pieces) + CLEAN[cut:])
    except UnreadableError:
        return
    assert Action.model_validate_json(action.model_dump_json()) == action
