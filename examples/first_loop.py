"""Play one season as Coach with random legal actions. `help(env.unwrapped)` describes the env."""

import gymnasium as gym

import pitch2board  # noqa: F401  (registers the environments)

env = gym.make("pitch2board/Coach-v0", actions="simple", world="compact")
observation, info = env.reset(seed=42)
score, terminated = 0.0, False
while not terminated:
    action = env.action_space.sample(info["action_mask"])
    observation, reward, terminated, truncated, info = env.step(action)
    score += float(reward)
print(f"{info['scenario']}: {score:.0f} points, position {info['season']['position']}")
