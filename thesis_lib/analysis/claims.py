"""The thesis's empirical claims, and the rule that decides each."""

import numpy as np
import pandas as pd

from thesis_lib.analysis.illustrations import distance_contrast
from thesis_lib.analysis.intervals import Contrasts, compute_contrasts
from thesis_lib.analysis.robot_claims import ROBOT_CLAIMS
from thesis_lib.analysis.rules import (
    NEARLY_PERFECT,
    Budget,
    Claim,
    Statistic,
    ahead,
    below_peak,
    compute_closeness,
    level,
    reached_within,
    scores,
    unreached_within,
)
from thesis_lib.analysis.statistics import matrix
from thesis_lib.experiments.figures import REFERENCE_METHODS

LEVEL = 0.02  # a rise of coverage that counts as none
# A drift that counts as none: a fifth of the latent success threshold in the author's 2023 code.
STILL = 0.03


def _contrast_falls(_: pd.DataFrame) -> Contrasts:
    low, high = (np.array([[distance_contrast(d, seed)] for seed in range(10)]) for d in (2, 500))
    return compute_contrasts(np.subtract, low, high)


def _larger_lead_on_b(table: pd.DataFrame) -> Contrasts:
    envs, methods = ("maze_b", "maze_a"), ("svgg", "mega")
    samples = [matrix(table[table.env == env], name, "area") for env in envs for name in methods]
    return compute_contrasts(lambda b, mega_b, a, mega_a: (b - mega_b) - (a - mega_a), *samples)


def _gan_like_goalgan(table: pd.DataFrame) -> Contrasts:
    source, method = REFERENCE_METHODS["samplers"]
    samples = matrix(table, "gan", "final"), matrix(scores(source), method, "final")
    return compute_contrasts(compute_closeness, *samples)


THREE_SEEDS, SIX_SEEDS, TEN_MILLION, UNSTATED = "3 × 4M", "6 × 4M", "3 × 10M", "4 × ?"
BY_DIFFICULTY, BY_DENSITY = "droide+svgg droide+goalgan", "droide+mega droide+skewfit"
# fmt: off
CLAIMS = {
    "her-open": Claim(
        "2.2.3", "DDPG + HER succeeds without walls", "final success, sparse reward − 0.9",
        "her_limits", level("sparse", lambda x: x - 0.9), TEN_MILLION, "no_walls",
        reached_within(10_000_000)),
    "her-hard": Claim(
        "2.2.3", "DDPG + HER fails behind hard walls", "0.1 − final success, sparse reward",
        "her_limits", level("sparse", lambda x: 0.1 - x), TEN_MILLION, "maze0",
        unreached_within(10_000_000)),
    "her-sparse": Claim(
        "2.2.3", "Sparse reward beats dense behind easy walls", "area: sparse − dense",
        "her_limits", ahead("area", "sparse", "dense"), TEN_MILLION, "easy_walls"),
    "dimensions": Claim(
        "2.3.1", "Distances lose contrast as dimension grows", "(max − mean) / mean: 2-D − 500-D",
        None, Statistic(_contrast_falls), "none"),
    "svgg-mega": Claim(
        "4.4.1", "SVGG covers more than MEGA", "final: SVGG − MEGA",
        "coverage_long", ahead("final", "svgg", "mega"), required_budget=Budget(4_000_000),
        is_main=True),
    "svgg-mega-raw": Claim(
        "4.4.1", "SVGG covers more than MEGA, on raw inputs at full length", "final: SVGG − MEGA",
        "raw_inputs", ahead("final", "svgg", "mega")),
    "svgg-goalgan": Claim(
        "4.4.1", "SVGG covers more than GoalGAN", "final: SVGG − GoalGAN",
        "coverage", ahead("final", "svgg", "goalgan"), is_main=True),
    "svgg-random": Claim(
        "4.4.1", "SVGG covers more than random goals", "final: SVGG − random",
        "coverage", ahead("final", "svgg", "random")),
    "validity-helps": Claim(
        "4.4.1", "SVGG needs its validity model", "final: SVGG − no validity",
        "coverage", ahead("final", "svgg", "svgg-no-validity"), is_main=True),
    "skills-help": Claim(
        "4.4.1", "SVGG needs its skill model", "final: SVGG − only validity",
        "coverage", ahead("final", "svgg", "only-validity"), is_main=True),
    "goalgan-last": Claim(
        "4.4.1", "GoalGAN is the weakest baseline", "final: worse of MEGA, random − GoalGAN",
        "coverage", ahead("final", "mega random", "goalgan")),
    "mega-discovers": Claim(
        "4.4.1", "MEGA discovers the whole maze", "share of cells visited − 0.95",
        "coverage", level("mega", lambda x: x - NEARLY_PERFECT, "visited")),
    "mega-plateau": Claim(
        "4.4.1", "MEGA stays short of full coverage", "0.95 − final",
        "coverage_long", level("mega", lambda x: NEARLY_PERFECT - x),
        required_budget=unreached_within(4_000_000)),
    "svgg-perfect": Claim(
        "4.4.2", "SVGG's coverage is nearly perfect", "final − 0.95",
        "coverage_long", level("svgg", lambda x: x - NEARLY_PERFECT),
        required_budget=reached_within(4_000_000)),
    "invalid-goals": Claim(
        "4.4.2", "GoalGAN leaves the maze more than SVGG", "share of goals outside: GoalGAN − SVGG",
        "coverage", ahead("outside", "goalgan", "svgg")),
    "svgg-recovers": Claim(
        "4.4.3", "SVGG regains its ordinary peak after walls appear", "final − own peak + 0.05",
        "recovery", below_peak("recovery", "svgg", -1), UNSTATED, is_main=True),
    "others-do-not": Claim(
        "4.4.3", "MEGA and GoalGAN do not regain theirs", "smaller of own peak − final, − 0.05",
        "recovery", below_peak("recovery", "mega goalgan", 1), UNSTATED),
    "svgg-recovers-best": Claim(
        "4.4.3", "SVGG copes best with the new walls", "area after the change: SVGG − best other",
        "recovery", ahead("area", "svgg", "mega goalgan"), UNSTATED),
    "larger-change": Claim(
        "4.4.3", "SVGG gains on MEGA as the change grows", "area after, SVGG − MEGA: maze B − A",
        "recovery", Statistic(_larger_lead_on_b, "svgg mega", "area"), UNSTATED),
    "particles-spread": Claim(
        "4.4.4", "The particles end spread over the maze", "share of cells with a particle − 0.8",
        "coverage", level("svgg", lambda x: x - 0.8, "occupied")),
    "medium-hard": Claim(
        "4.4.5", "Medium and hard targets beat the extremes", "final: worse of two − best extreme",
        "difficulty", ahead("final", "medium hard", "very-easy very-hard")),
    "medium-best": Claim(
        "4.2.1", "Medium difficulty is best", "final: medium − best other",
        "difficulty", ahead("final", "medium", "very-easy easy hard very-hard")),
    "very-easy": Claim(
        "4.4.5", "Very easy targets are worst", "final: worst other − very easy",
        "difficulty", ahead("final", "easy medium hard very-hard", "very-easy")),
    "target-uniform": Claim(
        "4.4.6", "SVGG's target beats the uniform one", "final: SVGG − uniform",
        "targets", ahead("final", "svgg", "uniform"), THREE_SEEDS),
    "target-low-density": Claim(
        "4.4.6", "SVGG's target beats the low-density one", "final: SVGG − low density",
        "targets", ahead("final", "svgg", "low-density"), THREE_SEEDS),
    "target-crisp": Claim(
        "4.4.6", "SVGG's target beats the crisp one", "final: SVGG − crisp",
        "targets", ahead("final", "svgg", "crisp"), THREE_SEEDS),
    "svgd-best": Claim(
        "4.4.6", "SVGD is the best sampler", "final: SVGD − best other",
        "samplers", ahead("final", "svgd", "metropolis gan buffer"), THREE_SEEDS),
    "gan-like-goalgan": Claim(
        "4.4.6", "A GAN on SVGG's target does as GoalGAN does", "0.1 − gap between their finals",
        "samplers", Statistic(_gan_like_goalgan, "gan"), THREE_SEEDS),
    "buffer-worst": Claim(
        "4.4.6", "The buffer is the worst sampler", "final: worst other − buffer",
        "samplers", ahead("final", "svgd metropolis gan", "buffer"), THREE_SEEDS),
    **ROBOT_CLAIMS,
    "droide-rig": Claim(
        "5.4.1", "DROIDE covers more than RIG", "final: DROIDE − RIG",
        "representation", ahead("final", "droide", "rig"), SIX_SEEDS, is_main=True),
    "droide-skewfit": Claim(
        "5.4.1", "DROIDE covers more than Skew-Fit", "final: DROIDE − Skew-Fit",
        "representation", ahead("final", "droide", "skewfit"), SIX_SEEDS, is_main=True),
    "skewfit-rig": Claim(
        "5.4.1", "Skew-Fit covers more than RIG", "final: Skew-Fit − RIG",
        "representation", ahead("final", "skewfit", "rig"), SIX_SEEDS),
    "rig-capped": Claim(
        "5.4.1", "RIG's coverage stops rising", "0.02 − rise from the third quarter to the last",
        "representation", level("rig", lambda x: LEVEL - x, "rise"), SIX_SEEDS),
    "skewfit-unstable": Claim(
        "5.4.1", "Skew-Fit is less stable than DROIDE", "swing of coverage: Skew-Fit − DROIDE",
        "representation", ahead("swing", "skewfit", "droide"), SIX_SEEDS),
    "rig-prior": Claim(
        "5.4.1", "RIG's prior spans the least of the maze", "cells sampled: worse other − RIG",
        "representation", ahead("prior_cells", "droide skewfit", "rig"), SIX_SEEDS),
    "droide-drifts": Claim(
        "5.4.1", "DROIDE's embedding moves most", "drift: DROIDE − highest other",
        "representation", ahead("drift", "droide", "skewfit rig"), SIX_SEEDS),
    "skewfit-varies": Claim(
        "5.4.1", "Skew-Fit's drift varies more over seeds", "its spread: Skew-Fit − DROIDE",
        "representation", ahead("drift_spread", "skewfit", "droide"), SIX_SEEDS),
    "rig-still": Claim(
        "5.4.1", "RIG's embedding all but stops moving", "0.03 − drift",
        "representation", level("rig", lambda x: STILL - x, "drift"), SIX_SEEDS),
    "prior-best": Claim(
        "5.4.2", "DROIDE does best with goals from its prior alone", "final: DROIDE − best other",
        "latent_goals", ahead("final", "droide", f"{BY_DIFFICULTY} {BY_DENSITY}"), SIX_SEEDS),
    "goalgan-hurts": Claim(
        "5.4.2", "GoalGAN's criterion hurts DROIDE", "final: DROIDE − with GoalGAN",
        "latent_goals", ahead("final", "droide", "droide+goalgan"), SIX_SEEDS),
    "svgg-hurts": Claim(
        "5.4.2", "SVGG's criterion hurts DROIDE (the later DRAG paper finds that it helps)",
        "final: DROIDE − with SVGG",
        "latent_goals", ahead("final", "droide", "droide+svgg"), SIX_SEEDS),
    "difficulty-worst": Claim(
        "5.4.2", "Difficulty criteria hurt more than density ones",
        "final: worse by density − better by difficulty",
        "latent_goals", ahead("final", BY_DENSITY, BY_DIFFICULTY), SIX_SEEDS),
}
# fmt: on
