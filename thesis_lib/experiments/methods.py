"""Each method's name, and the fields of `RunConfig` that it stands for."""

from typing import Any

from thesis_lib.config import Values, merge_values
from thesis_lib.experiments.errors import suggest_name

GOALS_BY_METHOD: dict[str, dict[str, Any]] = {
    "svgg": {"kind": "sampled"},
    "svgg-no-validity": {"kind": "sampled", "target": {"support": "none"}},
    "only-validity": {"kind": "sampled", "target": {"skills": "none"}},
    "mega": {"kind": "mega"},
    "goalgan": {
        "kind": "sampled",
        "target": {"skills": "band", "support": "none", "skill_model": {"history": 1000}},
        "sampler": {"kind": "gan"},
    },
    "learning-progress": {"kind": "learning_progress"},
    "uniform-difficulty": {"kind": "uniform_difficulty"},
    "team-disagreement": {"kind": "team"},
    "rare-failures": {"kind": "rare_failures"},
    "random": {"kind": "random"},
    "fixed": {"kind": "fixed"},
}
METHODS: dict[str, dict[str, Any]] = {
    **{name: {"goals": goals} for name, goals in GOALS_BY_METHOD.items()},
    "value-disagreement": {
        "goals": {"kind": "value_disagreement"},
        "learner": {"spare_critics": 2},
    },
    "best": {
        "goals": {"kind": "rare_failures", "rarity": 2, "failure": 2},
        "learner": {"kind": "best"},
    },
    "best+progress": {
        "goals": {"kind": "rare_failures", "noise": 0.5},
        "learner": {
            "landmarks": {},
            "progress": {},
            "steps_per_update": 8,
            "moved_share": 0,
            "stop_at_goal": False,
        },
    },
}
# What `best` stands for outside a maze, with the environment's own kind of learner.
BEST_WITHOUT_DISPLACEMENTS: Values = METHODS["rare-failures"] | {"learner": {"landmarks": {}}}
# From pixels, a method is a weighting (table 5.1) and, after a plus, a choice of goals (5.2).
WEIGHTINGS = {"rig": "uniform", "skewfit": "closed_form", "droide": "learnt"}
_RESAMPLED = {"kind": "sampled", "sampler": {"kind": "buffer", "source": "prior"}}
LATENT_GOALS: dict[str, dict[str, Any]] = {
    "": {"kind": "random", "source": "prior"},
    "+mega": {"kind": "latent_mega"},
    "+skewfit": {"kind": "skewed", "source": "prior"},
    "+goalgan": _RESAMPLED
    | {
        "target": {
            "skills": "band",
            "support": "none",
            "skill_model": {"history": 1000, "balance": True},
        }
    },
    "+svgg": _RESAMPLED
    | {"target": {"support": "none", "temperature": 1, "skill_model": {"history": 1000}}},
}
LATENT_GOALS["+switch"] = {"kind": "drift_switch", "difficulty": LATENT_GOALS["+svgg"]}
PIXEL_METHODS: dict[str, dict[str, Any]] = {
    name + suffix: {"goals": goals, "representation": {"weighting": {"kind": weighting}}}
    for name, weighting in WEIGHTINGS.items()
    for suffix, goals in LATENT_GOALS.items()
}
PIXEL_METHODS["droide-best"] = {
    "goals": {"kind": "mega", "cutoff": None, "bandwidth": 0.05},
    "representation": {
        "weighting": {"kind": "learnt"},
        "odometry": 30,
        "threshold": 0.12,
        # Once its learning rate is low, the learner could not follow a further move of the latents.
        "schedule": {"frozen_share": 0.4},
    },
    "learner": {
        "frequencies": [1.1, 2.3, 4.9, 10.3],
        "diagonals": False,
        "relative_goal": True,
        "displacements": True,
        "relabelling": {"real": 0.35, "future": 0.25, "achieved": 0.1, "behavioural": 0.3},
        "recent_share": 0.5,
        "parallel_episodes": 32,
    },
}
PIXEL_METHODS["droide-temporal"] = merge_values(
    PIXEL_METHODS["droide-best"],
    {
        "representation": {"odometry": 0, "temporal_contrast": 30, "beta": 1},
        "learner": {"displacements": False},
    },
)
PIXEL_METHODS["droide+geodesic"] = merge_values(
    PIXEL_METHODS["droide"], {"learner": {"reward_model": {"kind": "geodesic"}}}
)

PLAYGROUND_VALUES = {
    "env": {"kind": "playground"},
    "learner": {
        "kind": "compact",
        "frequencies": [],
        "discount": 0.9,
        "action_l2": 0.5,
        "random_action": 0.2,
    },
}
_PRIOR = {"kind": "random", "source": "prior"}
_SYMBOLIC = {"kind": "compact", "symbolic_goals": True}
_HINDSIGHT = {"relabelling": {"real": 0.2, "future": 0.8, "achieved": 0, "behavioural": 0}}
_MIXTURES = {
    "goal_space": {"kind": "mixtures"},
    "learner": _SYMBOLIC
    | {
        # Without sine inputs, the predictor also fits the cells that it has not seen.
        "reward_model": {"kind": "novelty", "frequencies": [1.7, 3.9], "learning_rate": 5e-4},
        "relabelling": {"real": 0.5, "future": 0, "achieved": 0.5, "behavioural": 0},
        "stop_at_goal": False,
        "random_action_growth": 0,
        "discount": 0.95,
    },
}
# docs/survey.md gives each one's paper, and what is simplified.
SURVEY_METHODS: dict[str, dict[str, Any]] = {
    "curious": {
        "goal_space": {"kind": "modules"},
        "goals": {"kind": "group_progress", "window": 250, "random_share": 0.2},
        "learner": _SYMBOLIC | _HINDSIGHT,
    },
    "decstr": {
        "goal_space": {"kind": "predicates"},
        "goals": {"kind": "group_progress", "favours_failure": True},
        "learner": _SYMBOLIC
        | {
            "hidden": [96, 96],
            "moved_share": 0.5,
            "relabelling": {"real": 0.3, "future": 0.5, "achieved": 0, "behavioural": 0.2},
        },
    },
    "imagine": {
        "goal_space": {"kind": "language"},
        "goals": _PRIOR,
        "learner": _SYMBOLIC | _HINDSIGHT,
    },
    "agent57": _MIXTURES | {"goals": {"kind": "bandit"}},
    "ngu": _MIXTURES | {"goals": _PRIOR},
    "diayn": {
        "goal_space": {"kind": "skills"},
        "goals": _PRIOR,
        "learner": _SYMBOLIC
        | {
            "algorithm": "sac",
            "reward_model": {"kind": "discriminator"},
            "relabelling": {"real": 1, "future": 0, "achieved": 0, "behavioural": 0},
            "discount": 0.9,
        },
    },
    "discern": {
        "representation": {"kind": "grey_frames"},
        "goals": {"kind": "diverse_buffer"},
        "learner": {
            "kind": "compact",
            "reward_model": {"kind": "similarity"},
            "frequencies": [],
            "stop_at_goal": False,
            "discount": 0.9,
        },
    },
    "learned-distance": {
        "goals": GOALS_BY_METHOD["svgg"],
        "learner": {"kind": "compact", "reward_model": {"kind": "distance"}},
    },
    # This critic's values are log likelihood ratios, which do not tell how far a goal is.
    "contrastive": {"goals": {"kind": "mega", "cutoff": None}, "learner": {"kind": "contrastive"}},
    "go-explore": {
        "goals": {"kind": "cell_archive"},
        "learner": {"kind": "best", "random_action_growth": 1},
    },
    "hac": {"goals": {"kind": "mega"}, "learner": {"kind": "hac"}},
    "hiro": {"goals": {"kind": "mega"}, "learner": {"kind": "hiro"}},
    "amigo": {"goals": {"kind": "teacher"}, "learner": {"kind": "compact"}},
}
ALL_METHODS = METHODS | PIXEL_METHODS | SURVEY_METHODS


def get_method_values(method: str, methods: Values = ALL_METHODS) -> Values:
    if method not in methods:
        raise ValueError(
            f"method {method!r} is unknown{suggest_name(method, methods)}. It must be a selector's "
            f"class, 'module:Class' or one of {', '.join(methods)}"
        )
    return methods[method]


def add_default_sampler(values: dict[str, Any]) -> dict[str, Any]:
    """A sampler's settings then need no `kind`."""
    if values["goals"].get("kind") not in ("sampled", "team"):
        return values
    return values | {"goals": merge_values({"sampler": {"kind": "svgd"}}, values["goals"])}
