"""`make test-trl`. It downloads a small model."""

import json
import re
import sys

import torch
from transformers import AutoModelForCausalLM

from pitch2board.adapters.trl import AdvantageReward, decision_dataset
from tests.helpers import ONE_WORLD_FLAGS, ROOT, p2b, run

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def figures(name, done):
    assert done.returncode == 0, done.stderr
    print(done.stdout)
    return [float(value) for value in re.findall(rf"'{name}': '?([-\d.e]+)", done.stdout)]


def has_learnt(before, after):
    first, second = (
        AutoModelForCausalLM.from_pretrained(path, dtype="float32") for path in (before, after)
    )
    return not all(map(torch.equal, first.parameters(), second.parameters()))


def test_a_mixed_batch_is_rewarded_in_its_own_order():
    rows = decision_dataset(tier="coach", world="compact", scenario="title", seeds=1, seasons=1)
    places = [rows[n]["situation"] for n in (3, 9, 3, 9)]
    replies = [
        json.dumps({"action": "SetTactics", "params": {"play_style": style}})
        for style in ("Counter", "Counter", "Attacking", "no such")
    ]
    reward, chats = AdvantageReward(), [[{"role": "assistant", "content": r}] for r in replies]
    alone = [reward.of(place, [reply])[0] for place, reply in zip(places, replies, strict=True)]
    assert reward(completions=chats, situation=places, prompts=[]) == alone
    assert len(set(alone)) == 4


def test_both_examples_take_steps_with_a_small_model():
    p2b("evaluate", "--policy", "expert", "--salt", "practice", "--out", "run", *ONE_WORLD_FLAGS)
    p2b("export", "run", "--out", "data.jsonl")
    sft = (ROOT / "examples/train_sft.py", "data.jsonl", "--model", MODEL, "--batch", 1)
    assert len(figures("loss", run(sys.executable, *sft, "--steps", 3))) == 3
    assert has_learnt(MODEL, "runs/sft")
    grpo = (ROOT / "examples/train_grpo.py", "--model", "runs/sft", "--tier", "coach", "--seeds", 0)
    done = run(sys.executable, *grpo, "--steps", 2, "--group", 2, "--tokens", 24)
    assert len(figures("rewards/AdvantageReward/mean", done)) == 2
