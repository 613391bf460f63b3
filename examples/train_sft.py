"""Fine-tune a model on the examples that `p2b export` writes. Needs the `trl` extra."""

import argparse

import torch
from datasets import Dataset
from trl import SFTConfig, SFTTrainer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="the file that p2b export wrote")
parser.add_argument("--model", default="Qwen/Qwen2.5-1.5B-Instruct")
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--batch", type=int, default=8)
parser.add_argument("--out", default="runs/sft")
arguments = parser.parse_args()

# Split each example into prompt and completion, so that the loss covers only the reply.
examples = Dataset.from_json(arguments.data).map(
    lambda row: {"prompt": row["messages"][:-1], "completion": row["messages"][-1:]},
    remove_columns="messages",
)
trainer = SFTTrainer(
    model=arguments.model,
    train_dataset=examples,
    args=SFTConfig(
        output_dir=arguments.out,
        max_steps=arguments.steps,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=arguments.batch,
        max_length=None,  # the default would cut the reply off
        bf16=torch.cuda.is_available(),
        logging_steps=1,
    ),
)
trainer.train()
trainer.save_model()
