"""Our own questions, beyond the thesis, and the rule that answers each."""

import numpy as np
import pandas as pd

from thesis_lib.analysis.intervals import Contrasts, compute_contrasts
from thesis_lib.analysis.robot_claims import ANT, SOLVED
from thesis_lib.analysis.rules import NEARLY_PERFECT, Claim, Statistic, ahead, level
from thesis_lib.analysis.statistics import matrix

FAMILIES = "learning-progress uniform-difficulty value-disagreement"
NO_PULL = 0.05  # a rise in the share of goals that counts as none


def _in_half_the_steps(table: pd.DataFrame) -> Contrasts:
    """A run that never gets there counts its whole length."""
    steps = [matrix(table, method, "step") for method in ("best", "mega", "svgg", "goalgan")]
    return compute_contrasts(lambda best, *others: 0.5 - np.divide(best, others), *steps)


def _covers_mazes(coverage: float) -> Statistic:
    """Here the mazes are the sample."""

    def compute(table: pd.DataFrame) -> Contrasts:
        sample = matrix(table, "best", "final").mean(0)[:, None]
        return compute_contrasts(lambda mean: mean - coverage, sample)

    return Statistic(compute)


# fmt: off
def _compare_in_scene(scene: str, description: str) -> dict[str, Claim]:
    return {
        f"{scene}-droide": Claim(
            "", f"{description}, does DROIDE beat RIG?",
            "final: DROIDE − RIG", f"beyond_{scene}", ahead("final", "droide", "rig")),
        f"{scene}-ours": Claim(
            "", f"{description}, does `droide-temporal` beat both?",
            "final: ours − better other", f"beyond_{scene}",
            ahead("final", "droide-temporal", "droide rig")),
    }


QUESTIONS = {
    "families-svgg": Claim(
        "3.3.2", "Do learning progress, uniform difficulty and value disagreement all beat SVGG?",
        "area: worst of three − SVGG", "beyond", ahead("area", FAMILIES, "svgg")),
    "mega-families": Claim(
        "3.3.2", "Does MEGA beat all three?",
        "area: MEGA − best of three", "beyond", ahead("area", "mega", FAMILIES)),
    "best-covers": Claim(
        "", "Does `best` cover 0.99 of the four mazes?",
        "final − 0.99", "beyond", level("best", lambda x: x - 0.99)),
    "best-sooner": Claim(
        "", "Does it reach 0.95 in half the steps of the thesis's best method?",
        "0.5 − ratio of their steps", "beyond", Statistic(_in_half_the_steps, "best", "step")),
    "learner-gain": Claim(
        "", "Does its learner help, under MEGA?",
        "area: its learner − the standard one", "beyond",
        ahead("area", "mega+best-learner", "mega")),
    "selector-gain": Claim(
        "", "Does its selector help, with the standard learner?",
        "area: its selector − MEGA", "beyond", ahead("area", "rare-failures", "mega")),
    "selector-adds": Claim(
        "", "Does its selector help, with its own learner?",
        "area: its selector − MEGA", "beyond", ahead("area", "best", "mega+best-learner")),
    "best-large": Claim(
        "", "Does it cover 0.95 of unseen 10×10 mazes?",
        "final − 0.95", "beyond_large", _covers_mazes(NEARLY_PERFECT)),
    "best-largest": Claim(
        "", "Does it cover 0.9 of unseen 20×20 mazes?",
        "final − 0.9", "beyond_largest", _covers_mazes(0.9)),
    "best-recovers": Claim(
        "", "Is it back at 0.95 within 120,000 steps of new walls?",
        "1 − steps / 120,000", "beyond_recovery",
        level("best", lambda x: 1 - x / 120_000, "steps")),
    "best-ant": Claim(
        "", "Does `best+progress` cover 0.8 of AntMaze?",
        "final − 0.8", "beyond_robots", level("best+progress", lambda x: x - SOLVED), env=ANT),
    "switch": Claim(
        "6.2.1", "Does switching to difficulty, once the embedding is still, beat DROIDE?",
        "final: switch − DROIDE", "beyond_pixels", ahead("final", "droide+switch", "droide")),
    "mixture": Claim(
        "5.5.1", "Does a learnt mixture prior beat DROIDE's fixed one?",
        "final: mixture − DROIDE", "beyond_pixels", ahead("final", "droide+mixture", "droide")),
    "droide-best": Claim(
        "", "Does `droide-best` cover 0.95 from pixels?",
        "final − 0.95", "beyond_dynamics", level("droide-best", lambda x: x - NEARLY_PERFECT)),
    "droide-temporal": Claim(
        "", "Does `droide-temporal` cover 0.9, without odometry?",
        "final − 0.9", "beyond_dynamics", level("droide-temporal", lambda x: x - 0.9)),
    **_compare_in_scene("clutter", "With a texture and a distractor"),
    **_compare_in_scene("camera", "From a camera"),
    "door-attracts": Claim(
        "6.2.2", "Does a random door draw SVGG's goals?",
        "share of goals in the room: door − none", "beyond_door",
        ahead("behind", "svgg-door", "svgg")),
    "team-helps": Claim(
        "6.2.2", "Does a team's disagreement send fewer goals behind it?",
        "that share, with the door: SVGG − team", "beyond_door",
        ahead("behind", "svgg-door", "team-door")),
    "team-cures": Claim(
        "6.2.2", "Is the team no longer drawn to the door?",
        "0.05 − (its share: door − none)", "beyond_door",
        level("team-door team", lambda door, none: NO_PULL - (door - none), "behind")),
    "team-covers": Claim(
        "6.2.2", "Does the team then cover more of the rest of the maze?",
        "coverage of the rest, with the door: team − SVGG", "beyond_door",
        ahead("rest", "team-door", "svgg-door")),
}
# fmt: on
