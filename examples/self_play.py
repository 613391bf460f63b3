"""Self-play: one linear policy coaches six clubs of a league, and learns by REINFORCE.

Needs the extra `arena`. Usage: python examples/self_play.py [SEASONS]
"""

import sys

import numpy as np
from numpy.typing import NDArray

from pitch2board.envs import arena_env

SEATS, STYLES, RATE = 6, 6, 0.1
SEASONS = int(sys.argv[1]) if sys.argv[1:] else 300
env = arena_env(
    SEATS, tier="coach", actions="simple", world="compact", reward="expected", replays=8
)
dice = np.random.default_rng(0)
weights = np.zeros((2 * STYLES + 1, STYLES))


def features(observation: dict[str, NDArray[np.float32]]) -> NDArray[np.float64]:
    """The opponent's recent styles, how well each style suits our eleven, and a constant."""
    return np.concatenate([observation["opponent"][6:12], observation["plan"][12:18], [1.0]])


def play(seed: int, learners: list[str]) -> dict[str, float]:
    """Play a season, in which the other seats choose styles at random. Return the scores."""
    observations, _ = env.reset(seed=seed)
    scores = dict.fromkeys(env.agents, 0.0)
    while env.agents:
        inputs = {agent: features(observations[agent]) for agent in env.agents}
        odds = {x: np.exp(inputs[x] @ weights * (x in learners)) for x in env.agents}
        styles = {x: dice.choice(STYLES, p=odds[x] / odds[x].sum()) for x in env.agents}
        actions = {agent: 1 + style for agent, style in styles.items()}  # 1-6 plan in a style
        observations, rewards, *_ = env.step(actions)
        for agent, reward in rewards.items():
            scores[agent] += reward
            gradient = np.eye(STYLES)[styles[agent]] - odds[agent] / odds[agent].sum()
            steps.append((np.outer(inputs[agent], gradient), reward))
    return scores


steps: list[tuple[NDArray[np.float64], float]] = []
for season in range(SEASONS):
    steps.clear()
    play(season, env.possible_agents)
    usual = np.mean([reward for _, reward in steps])
    weights += RATE / SEATS * sum(gradient * (reward - usual) for gradient, reward in steps)

worlds = range(10**6, 10**6 + 2 + SEASONS // 10)
gains = [play(seed, ["seat_0"])["seat_0"] - play(seed, [])["seat_0"] for seed in worlds]
error = np.std(gains, ddof=1) / np.sqrt(len(gains))
print(
    f"Over random styles, the policy gains {np.mean(gains):+.1f} ±{2 * error:.1f} points a season."
)
