"""Train a model with GRPO on single decisions, rewarded by the simulator. Needs the `trl` extra."""

import argparse

import torch
from trl import GRPOConfig, GRPOTrainer

from pitch2board.adapters.trl import AdvantageReward, decision_dataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="Qwen/Qwen2.5-1.5B-Instruct")
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--group", type=int, default=8, help="replies sampled for each decision")
parser.add_argument("--tokens", type=int, default=256, help="the most tokens that a reply may have")
parser.add_argument("--tier", default="manager")
parser.add_argument("--seeds", default="0-3")
parser.add_argument("--out", default="runs/grpo")
arguments = parser.parse_args()

trainer = GRPOTrainer(
    model=arguments.model,
    train_dataset=decision_dataset("expert", tier=arguments.tier, seeds=arguments.seeds),
    reward_funcs=AdvantageReward(),
    args=GRPOConfig(
        output_dir=arguments.out,
        max_steps=arguments.steps,
        num_generations=arguments.group,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=arguments.group,
        max_completion_length=arguments.tokens,
        scale_rewards="none",  # rewards stay in points, so important decisions weigh more
        bf16=torch.cuda.is_available(),
        logging_steps=1,
    ),
)
trainer.train()
trainer.save_model()
