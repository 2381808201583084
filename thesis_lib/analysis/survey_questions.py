"""The effect that each of the survey's families must show against its control."""

from thesis_lib.analysis.leaderboard import GOOD
from thesis_lib.analysis.rules import Claim, Statistic, ahead, level


def _ask(
    experiment: str, text: str, rule: str, statistic: Statistic, env: str | None = None
) -> Claim:
    return Claim("", text, rule, f"survey_{experiment}", statistic, env=env)


def _ask_level(experiment: str, text: str, method: str, env: str | None = None) -> Claim:
    return _ask(experiment, text, f"final − {GOOD}", level(method, lambda x: x - GOOD), env)


# A key starts with the method's name, then a colon.
# fmt: off
SURVEY_QUESTIONS = {
    "curious:masters": _ask_level(
        "modules", "Does CURIOUS master the learnable modules?", "curious"),
    "curious:sooner": _ask(
        "modules", "Does it get there sooner than uniform choice?",
        "thousand steps to 0.9: uniform − CURIOUS", ahead("steps", "uniform-modules", "curious")),
    "curious:distractors": _ask(
        "modules", "Until then, does it leave the distractor?",
        "its share of the goals: uniform − CURIOUS",
        ahead("distractor_share", "uniform-modules", "curious")),
    "curious:crowded": _ask(
        "distractors", "Among four distractors, does it cover more than uniform choice?",
        "final: CURIOUS − uniform", ahead("final", "curious", "uniform-modules")),
    "decstr:discovers": _ask(
        "predicates", "Does DECSTR discover the 32 reachable configurations?",
        "discovered − 31.5", level("decstr", lambda x: x - 31.5, "discovered_count")),
    "decstr:reaches": _ask_level("predicates", "Does it reach 0.9 of them?", "decstr"),
    "decstr:curriculum": _ask(
        "predicates", "Does its curriculum beat uniform choice among them?",
        "area: DECSTR − uniform", ahead("area", "decstr", "uniform-configurations")),
    "imagine:held-out": _ask(
        "language", "Does imagination raise success on held-out sentences?",
        "final: IMAGINE − no imagination", ahead("final", "imagine", "no-imagination")),
    "agent57:finds": _ask(
        "mixtures", "Does Agent57 reach a far reward that the extrinsic objective alone does not?",
        "final: Agent57 − extrinsic", ahead("final", "agent57", "extrinsic-only")),
    "ngu:finds": _ask(
        "mixtures", "Does NGU reach a far reward that the extrinsic objective alone does not?",
        "final: NGU − extrinsic", ahead("final", "ngu", "extrinsic-only")),
    "diayn:apart": _ask_level(
        "skills", "Without walls, are DIAYN's 16 skills told apart at 0.9?", "diayn", "arena"),
    "diayn:cells": _ask(
        "skills", "Do they visit more cells than random actions?",
        "share of cells: DIAYN − random", ahead("visited", "diayn", "random-actions"), "arena"),
    "diayn:apart-in-maze": _ask_level(
        "skills", "In a maze, are they told apart at 0.9?", "diayn", "maze0"),
    "diayn:cells-in-maze": _ask(
        "skills", "Do they visit more of the maze than random actions?",
        "share of cells: DIAYN − random", ahead("visited", "diayn", "random-actions"), "maze0"),
    "discern:covers": _ask(
        "similarity", "Does DISCERN's reward beat a pixel distance?",
        "final: DISCERN − pixel distance", ahead("final", "discern", "pixel-distance")),
    "learned-distance:tracks": _ask(
        "distance", "Does the learnt distance track path length better than the Euclidean one?",
        "rank correlation: learnt − Euclidean",
        level("learned-distance", lambda x: x, "correlation_gain")),
    "learned-distance:covers": _ask(
        "distance", "Does it cover more than the dense Euclidean reward?",
        "final: learnt − Euclidean", ahead("final", "learned-distance", "euclidean-distance")),
    "contrastive:covers": _ask_level(
        "contrastive", "Does a contrastive critic cover 0.9 of the four mazes?", "contrastive"),
    "go-explore:sooner": _ask(
        "return", "Does Go-Explore visit a 10×10 maze sooner than MEGA?",
        "thousand steps to 0.9 of the cells: MEGA − Go-Explore",
        ahead("visit_steps", "mega", "go-explore")),
    "go-explore:archive": _ask(
        "return", "Does it, if MEGA returns by the same roadmap?",
        "those steps: MEGA with the roadmap − Go-Explore",
        ahead("visit_steps", "mega+best-learner", "go-explore")),
    "hac:covers": _ask(
        "hierarchy", "Does HAC beat flat DDPG on 10×10 mazes?",
        "final: HAC − flat", ahead("final", "hac", "flat")),
    "hiro:covers": _ask(
        "hierarchy", "Does HIRO beat flat DDPG on 10×10 mazes?",
        "final: HIRO − flat", ahead("final", "hiro", "flat")),
    "amigo:covers": _ask(
        "teacher", "Does AMIGo's teacher beat random goals?",
        "final: AMIGo − random", ahead("final", "amigo", "random")),
    "droide+geodesic:covers": _ask(
        "geodesic", "Does a geodesic reward beat DROIDE's latent threshold?",
        "final: geodesic − threshold", ahead("final", "droide+geodesic", "droide")),
}
# fmt: on
