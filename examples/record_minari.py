"""Record the `expert` policy as a Minari data set, for offline RL. Needs the `minari` extra."""

import gymnasium as gym
import minari

import pitch2board  # noqa: F401  (it registers the environments)

env = minari.DataCollector(
    gym.make("pitch2board/Manager-v0", world="compact", steady_info=True), record_infos=True
)
for seed in range(4):
    env.reset(seed=seed)
    done = False
    while not done:
        done = env.step(env.unwrapped.policy_action("expert"))[2]
dataset = env.create_dataset(
    "pitch2board/manager/expert-v0",
    algorithm_name="expert",
    description="The scripted expert as Manager, on practice worlds.",
)
print(dataset.total_episodes, "episodes,", dataset.total_steps, "steps")
