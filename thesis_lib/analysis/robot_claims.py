"""The thesis's claims about its robots. Coverage on Fetch is at a threshold of 0.05."""

from dataclasses import replace

import numpy as np

from thesis_lib.analysis.rules import (
    NEARLY_PERFECT,
    Claim,
    ahead,
    below_peak,
    compute_closeness,
    level,
    reached_within,
    unreached_within,
)

ANT, PICK, REACH, PUSH = (
    f"thesis_lib/{task}-v0"
    for task in ("AntMaze", "FetchPickAndPlaceHard", "FetchReachStuck", "FetchPushMaze")
)
SOLVED = 0.8
THESIS_THRESHOLD, LOOSE_MEASURE = 0.15, "loose_coverage"
_LEVEL_WITH_MEGA = level("svgg mega", compute_closeness)
# fmt: off
ROBOT_CLAIMS = {
    "stock-reach": Claim(
        "A.2.1", "Stock FetchReach is solved in 20,000 steps", "final, worse of SVGG, MEGA − 0.95",
        "stock_robots", level("svgg mega", lambda *both: np.subtract(both, NEARLY_PERFECT)),
        "? × 0.02M", "FetchReach-v4", reached_within(20_000)),
    "stock-push": Claim(
        "A.2.1", "Stock FetchPush is solved within 1M steps", "final, worse of SVGG, MEGA − 0.8",
        "stock_robots", level("svgg mega", lambda *both: np.subtract(both, SOLVED)),
        "? × 1M", "FetchPush-v4", reached_within(1_000_000)),
    "reach-solved": Claim(
        "A.2.1", "On FetchReach (Stuck), SVGG reaches 0.8", "final − 0.8",
        "robotics", level("svgg", lambda x: x - SOLVED), "4 × 3M", REACH,
        reached_within(3_000_000)),
    "reach-only": Claim(
        "A.2.1", "On FetchReach (Stuck), no other method does", "0.8 − final of the best other",
        "robotics", level("mega goalgan random", lambda *others: np.subtract(SOLVED, others)),
        "4 × 3M", REACH, unreached_within(3_000_000)),
    "reach-best": Claim(
        "4.4.1", "On FetchReach (Stuck), SVGG covers most", "final: SVGG − best other",
        "robotics", ahead("final", "svgg", "mega goalgan random"), "4 × 3M", REACH, is_main=True),
    "push-solved": Claim(
        "A.2.1", "On FetchPush (Maze), SVGG reaches 0.8", "final − 0.8",
        "robotics", level("svgg", lambda x: x - SOLVED), "4 × 10M", PUSH,
        reached_within(10_000_000)),
    "push-best": Claim(
        "4.4.1", "On FetchPush (Maze), SVGG covers most", "final: SVGG − best other",
        "robotics", ahead("final", "svgg", "mega goalgan random"), "4 × 10M", PUSH, is_main=True),
    "pick-solved": Claim(
        "A.2.1", "SVGG solves FetchPickAndPlace (Hard)", "final − 0.8",
        "robotics", level("svgg", lambda x: x - SOLVED), "4 × 1.5M", PICK,
        reached_within(1_500_000)),
    "pick-level": Claim(
        "4.4.1", "On FetchPickAndPlace (Hard), SVGG is level with MEGA",
        "0.1 − gap between their finals", "robotics", _LEVEL_WITH_MEGA, "4 × 1.5M", PICK),
    "ant-level": Claim(
        "4.4.1", "On AntMaze, SVGG is level with MEGA", "0.1 − gap between their finals",
        "robotics", _LEVEL_WITH_MEGA, "4 × ?", ANT),
    "robots-goalgan": Claim(
        "4.4.1", "On the robots, GoalGAN trails SVGG and MEGA", "area: worse of two − GoalGAN",
        "robotics", ahead("area", "svgg mega", "goalgan"), "4 × 1.5M to 10M"),
    "reach-recovers": Claim(
        "4.4.3", "SVGG regains its peak after FetchReach gains two walls",
        "final − own peak + 0.05",
        "robot_recovery", below_peak("robot_recovery", "svgg", -1), "4 × ?"),
    "reach-recovers-best": Claim(
        "4.4.3", "SVGG copes best with those two walls", "area after the change: SVGG − best other",
        "robot_recovery", ahead("area", "svgg", "mega goalgan"), "4 × ?"),
}
# fmt: on

# The claims about the thesis's Fetch tasks, with the same episodes counted at `THESIS_THRESHOLD`.
LOOSE_CLAIMS = {
    key: replace(claim, measure=LOOSE_MEASURE)
    for key, claim in ROBOT_CLAIMS.items()
    if claim.experiment != "stock_robots" and claim.env != ANT
}
LOOSE_CLAIMS["reach-recovers"] = replace(
    LOOSE_CLAIMS["reach-recovers"],
    statistic=below_peak("robot_recovery", "svgg", -1, LOOSE_MEASURE),
)
