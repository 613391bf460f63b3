"""`make test-atif`: exported runs, checked by Harbor's validator and imported by Inspect Scout."""

import asyncio
import sys
from pathlib import Path

import pytest
from harbor.utils.trajectory_validator import TrajectoryValidator
from inspect_scout import TranscriptContent, messages_as_str, transcripts_from

from pitch2board.analysis import load
from tests.helpers import run
from tests.transcribed import EARLIER_RUNS, copy_earlier, exported, play, records_in


def imported():
    """Export `run`, validate each file, and return the transcripts in Scout's own database."""
    count, validator = len(exported()), TrajectoryValidator()
    for path in Path("atif").iterdir():
        assert validator.validate(path), validator.errors
    done = run(Path(sys.executable).with_name("scout"), "import", "atif", "-P", "path=atif")
    assert done.returncode == 0, done.stderr

    async def read():
        async with transcripts_from("transcripts").reader() as reader:
            everything = TranscriptContent(messages="all", events="all")
            return [await reader.read(info, everything) async for info in reader.index()]

    transcripts = asyncio.run(read())
    assert len(transcripts) == count
    return transcripts


def test_scout_keeps_a_models_messages_reasoning_cost_values_and_score(provider):
    play(provider)
    (transcript,) = imported()
    runs = load("run")
    (season,) = runs.seasons.query("agent != 'greedy'").itertuples()
    asked = [message.text for message in transcript.messages if message.role == "user"]
    assert asked == [request["messages"][-1]["content"] for request in provider.requests]
    scanned = asyncio.run(messages_as_str(transcript))  # what a scanner's model is given
    decisions = runs.decisions.query("agent != 'greedy'")
    for part in ("Thinking at 37.", "No idea.", "Unreadable", *decisions["address"]):
        assert part in scanned
    records = records_in(message.text for message in transcript.messages)
    assert [record["value"] for record in records] == list(decisions["value"])
    assert {record["action"]["action"] for record in records} == {"SetMatchPlan"}
    assert all(record["result"] for record in records)
    costs = [event.output.usage.total_cost for event in transcript.events]
    assert sum(costs) == pytest.approx(season.cost_usd)
    assert transcript.total_tokens == season.input_tokens + season.output_tokens
    assert transcript.metadata["notes"]["score"] == season.score


def test_scout_pairs_tool_calls_with_their_results(provider):
    play(provider, "tests.transcribed:Consulting")
    (transcript,) = imported()
    calls = [call.id for x in transcript.messages for call in getattr(x, "tool_calls", 0) or []]
    results = [x for x in transcript.messages if x.role == "tool" and x.function == "physio"]
    assert [(x.tool_call_id, x.text) for x in results] == [(x, "All are fit.") for x in calls]
    assert len(set(calls)) == 38


@pytest.mark.parametrize("name", EARLIER_RUNS)
def test_scout_has_every_decision_and_token_of_earlier_runs(name):
    copy_earlier(name)
    transcripts, seasons = imported(), load("run", participants=True).seasons
    for transcript in transcripts:
        rows = seasons[seasons["episode"] == transcript.metadata["notes"]["episode"]]
        assert len(records_in(x.text for x in transcript.messages)) == rows["decisions"].sum()
        assert (transcript.total_tokens or 0) == (rows.input_tokens + rows.output_tokens).sum()
