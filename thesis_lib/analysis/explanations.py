"""One sentence on why each main claim has its verdict. A sentence holds for that verdict only."""

EXPLANATIONS = {
    ("svgg-mega", "inconclusive"): "SVGG is slower, and both end near full coverage.",
    ("svgg-goalgan", "reproduced"): "GoalGAN spends more of its goals outside the maze.",
    ("validity-helps", "reproduced"): "Without it, most of SVGG's goals lie outside the maze.",
    ("skills-help", "reproduced"): "Without it, most goals lie in cells that are already mastered.",
    ("svgg-recovers", "reproduced"): "It does if the walls appear early, as do MEGA and GoalGAN.",
    ("reach-best", "inconclusive"): "SVGG has the highest mean, but three seeds are too few.",
    ("push-best", "inconclusive"): "In a twelfth of the thesis's steps, no method learns the task.",
    ("droide-rig", "reproduced"): "RIG's prior offers goals in about half of the maze only.",
    ("droide-skewfit", "inconclusive"): "Each has the higher mean on two of the four mazes.",
}
# For a verdict that has no sentence above, as at another profile.
DEFAULT_EXPLANATIONS = {
    "reproduced": "The whole interval lies on the claim's side of 0.",
    "reversed": "The whole interval lies on the other side of 0.",
    "inconclusive": "The interval holds 0.",
    "not tested": "The claim is about a longer run than ours.",
}
