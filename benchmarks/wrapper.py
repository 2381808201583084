"""Stable-Baselines3's SAC + HER on maze0, with and without our selectors: `make bench-wrapper`."""

from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import torch
from stable_baselines3 import SAC, HerReplayBuffer

import thesis_lib as tl
from thesis_lib.analysis.table_formats import format_markdown

STEPS, SEEDS, TEST_EPISODE_COUNT = 60_000, (0, 1, 2), 300
GOAL_SOURCES = {"The maze's own, uniform over it": None, "`svgg`": "svgg"}


def create_env() -> gymnasium.Env:
    return gymnasium.make("thesis_lib/PointMaze-v0", layout="maze0")


def measure_coverage(model: SAC) -> float:
    """Success at any step, on the unwrapped maze."""
    env, successes = create_env(), np.zeros(TEST_EPISODE_COUNT, bool)
    for index in range(TEST_EPISODE_COUNT):
        (observation, _), is_over = env.reset(seed=10**6 + index), False
        while not (is_over or successes[index]):
            action, _ = model.predict(observation, deterministic=True)
            observation, _, _, is_over, info = env.step(action)
            successes[index] = info["is_success"]
    return float(successes.mean())


def train_model(method: str | None, seed: int) -> SAC:
    """The sizes and rates are those of our standard learner."""
    env = tl.GoalSelectionWrapper(create_env(), method) if method else create_env()
    model = SAC(
        "MultiInputPolicy",
        env,
        replay_buffer_class=HerReplayBuffer,
        policy_kwargs={"net_arch": [64, 64, 64]},
        learning_rate=3e-3,
        learning_starts=2500,
        train_freq=8,
        gamma=0.98,
        tau=0.025,
        seed=seed,
        device="cpu",
    )
    return model.learn(STEPS)


if __name__ == "__main__":
    torch.set_num_threads(1)
    rows = []
    for name, method in GOAL_SOURCES.items():
        scores = [measure_coverage(train_model(method, seed)) for seed in SEEDS]
        rows.append((name, f"{np.mean(scores):.2f}", ", ".join(f"{x:.2f}" for x in scores)))
    table = pd.DataFrame(rows, columns=["Training goals", "Coverage", "By seed"])
    title = f"Stable-Baselines3's SAC + HER on maze0 after {STEPS:,} steps, untuned."
    print(report := f"{title}\n\n{format_markdown(table)}")
    Path(__file__).with_suffix(".md").write_text(report, encoding="utf-8")
