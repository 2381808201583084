"""Coverage on environments from other packages, with default settings: `make bench-envs`."""

from pathlib import Path

import gymnasium
import pandas as pd
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.monitor import Monitor

import thesis_lib as tl
from thesis_lib.analysis.table_formats import format_markdown
from thesis_lib.pipeline import BUILD

EVALUATION_COUNT = 2


def create_bit_flipping() -> gymnasium.Env:
    return Monitor(BitFlippingEnv(n_bits=6, continuous=True, max_steps=6))


# Label → `env`, steps, and `env_settings`.
CASES: dict[str, tuple[object, int, dict[str, int]]] = {
    "`PointMaze_UMaze-v3`": ("PointMaze_UMaze-v3", 48_000, {}),
    "`FetchSlide-v4`": ("FetchSlide-v4", 48_000, {}),
    "`HandReach-v3`": ("HandReach-v3", 48_000, {}),
    "`highway_env:parking-v0`": ("highway_env:parking-v0", 16_000, {"horizon": 100}),
    "`Monitor(BitFlippingEnv(6, continuous=True))`": (create_bit_flipping, 16_000, {"horizon": 6}),
}


def measure_case(label: str) -> dict[str, str]:
    env, steps, env_settings = CASES[label]
    options = {"env_settings": env_settings, "out": BUILD / "third_party", "name": "best"}
    untrained, trained = (
        tl.train(env, steps=count, evaluations=EVALUATION_COUNT, **options).curves.iloc[-1]  # type: ignore[arg-type]
        for count in (1, steps)
    )
    return {
        "Environment": label,
        "`env_settings`": f"`{env_settings}`" if env_settings else "",
        "Steps": f"{trained.step:,}",
        "Untrained": f"{untrained.coverage:.2f}",
        "`coverage`": f"{trained.coverage:.2f}",
        "`final_step_success`": f"{trained.final_step_success:.2f}",
    }


if __name__ == "__main__":
    print(report := format_markdown(pd.DataFrame(map(measure_case, CASES))))
    Path(__file__).with_suffix(".md").write_text(report, encoding="utf-8")
