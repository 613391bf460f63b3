"""Train a Coach or a Manager with MaskablePPO, then score it against the scripted policies.

Needs the `rl` extra. Training uses compact practice worlds, and scoring uses benchmark worlds.
"""

import argparse
import functools
from pathlib import Path
from typing import Any

import gymnasium as gym
import matplotlib.pyplot as plt
import torch
from gymnasium.wrappers import FilterObservation
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import pitch2board
from pitch2board import analysis
from pitch2board.envs import TensorAgent
from pitch2board.reports import report

POINTS_ON_CURVE = 8


class PpoCoach(TensorAgent):
    edition, tier, actions, steps = "classic", "coach", "simple", 409_600
    keys = ("plan", "opponent", "fixtures")  # enough to choose a style, and quick to learn from
    gamma = 0.5  # a plan matters today, and through tired legs for a match or two

    def __init__(self, checkpoint: Path) -> None:
        self.model = MaskablePPO.load(checkpoint, device="cpu")

    def choose(self, observation: dict[str, Any], mask: Any) -> Any:
        seen = {key: observation[key] for key in self.keys}
        return self.model.predict(seen, action_masks=mask, deterministic=True)[0]


class PpoManager(PpoCoach):
    tier, steps = "manager", 819_200
    keys = (*PpoCoach.keys, "situation", "finances")
    gamma = 0.98  # a signing pays until the season ends, about a hundred decisions on


class PpoDriller(PpoCoach):
    edition = "campaign"
    keys = (*PpoCoach.keys, "qualities", "drills", "calendar")
    gamma = 0.95  # a drill may pay a dozen matches on


LEARNERS = {(each.edition, each.tier): each for each in (PpoCoach, PpoManager, PpoDriller)}


def make_env(learner: type[PpoCoach]) -> gym.Env[Any, Any]:
    name = f"pitch2board/{learner.tier.title()}-v0"
    env = gym.make(
        name, edition=learner.edition, actions="simple", world="compact", reward="expected"
    )
    return FilterObservation(env, learner.keys)


def train(learner: type[PpoCoach], steps: int, folder: Path) -> dict[int, Path]:
    """Train for `steps` steps. Return the checkpoints' paths, keyed by the steps taken at each."""
    folder.mkdir(parents=True)
    torch.set_num_threads(1)
    envs = make_vec_env(functools.partial(make_env, learner), n_envs=16, seed=0)
    model = MaskablePPO(
        "MultiInputPolicy",
        VecNormalize(envs, norm_obs=False, gamma=learner.gamma),
        n_steps=128,
        batch_size=256,
        n_epochs=5,
        learning_rate=1e-3,
        gamma=learner.gamma,
        gae_lambda=0.5,
        ent_coef=0.01,
        seed=0,
        device="cpu",
    )
    checkpoints = {}
    while True:
        checkpoints[model.num_timesteps] = folder / f"{model.num_timesteps}.zip"
        model.save(checkpoints[model.num_timesteps])
        if model.num_timesteps >= steps:
            return checkpoints
        model.learn(steps // POINTS_ON_CURVE, reset_num_timesteps=False)
        print(f"{model.num_timesteps:,} steps", flush=True)


def plot_curve(runs: analysis.Runs, labels: dict[int, str], path: Path) -> None:
    gaps = {row["agent"]: row["expected_gap"] for row in analysis.summary(runs)}
    curve = {
        end: [getattr(gaps[label], end) for label in labels.values()]
        for end in ("mean", "low", "high")
    }
    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    axes.plot(list(labels), curve["mean"], marker="o")
    axes.fill_between(list(labels), curve["low"], curve["high"], alpha=0.2)
    for name in ("random", "passive", "greedy", "expert"):
        axes.axhline(gaps[name].mean, color="grey", linewidth=0.8, linestyle="--")
        axes.text(max(labels), gaps[name].mean, name, color="grey", ha="right", va="bottom")
    axes.set(xlabel="Training steps", ylabel="Luck-free points over greedy")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tier", choices=["coach", "manager"], default="coach")
    parser.add_argument("--edition", choices=["classic", "campaign"], default="classic")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seeds", default="42-49")
    parser.add_argument("--out", type=Path, default=Path("runs/ppo"))
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} holds an earlier training; remove it, or pass --out")
    if not (learner := LEARNERS.get((arguments.edition, arguments.tier))):
        parser.error("in campaign, this example trains only a Coach")
    checkpoints = train(learner, arguments.steps or learner.steps, arguments.out / "checkpoints")
    labels = {steps: f"ppo-{steps}" for steps in checkpoints}
    agents: dict[str, Any] = {name: name for name in ("random", "passive", "expert")}
    agents |= {labels[n]: functools.partial(learner, path) for n, path in checkpoints.items()}
    grid: dict[str, Any] = {
        "edition": learner.edition,
        "tier": learner.tier,
        "seeds": arguments.seeds,
    }
    runs = pitch2board.evaluate(agents, out=arguments.out / "scores", **grid)
    plot_curve(runs, labels, arguments.out / "curve.png")
    print(report(runs, baseline=labels[max(labels)]))


if __name__ == "__main__":
    main()
