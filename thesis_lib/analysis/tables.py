"""The thesis's tables of methods and of settings, beside what each profile resolves to."""

from operator import attrgetter

import pandas as pd

from thesis_lib.analysis.style import title
from thesis_lib.core.config import Config
from thesis_lib.experiments.methods import PIXEL_METHODS
from thesis_lib.experiments.params import read_params
from thesis_lib.representation.config import ClosedFormConfig, LearntConfig
from thesis_lib.selectors.base import SelectorConfig
from thesis_lib.selectors.mega import MegaConfig
from thesis_lib.selectors.models.target import TargetConfig
from thesis_lib.selectors.target_density import SampledConfig
from thesis_lib.selectors.weighted import SkewedConfig

PROFILES = ("thesis", "laptop", "smoke")
SKILLS, VALIDITY = "goals.target.skill_model", "goals.target.validity"
# Table → its method, and for each setting the value that the thesis prints, or None.
VAE = "representation"
PRINTED: dict[str, tuple[str, dict[str, object]]] = {
    "DDPG": (
        "random",
        {
            "learner.batch_size": 2000,
            "learner.discount": 0.99,
            "learner.action_l2": 0.1,
            "learner.action_noise": 0.1,
            "learner.warm_up": 2500,
            "learner.learning_rate": 1e-3,
            "learner.target_rate": 0.05,
            "learner.activation": "gelu",
            "learner.hidden": (512, 512, 512),
            "learner.relabelling.real": 0.1,
            "learner.relabelling.future": 0.4,
            "steps": 4_000_000,
            "learner.target_interval": None,
            "learner.steps_per_update": None,
            "learner.layer_norm": None,
            "learner.frequencies": None,
            "learner.parallel_episodes": None,
        },
    ),
    "SVGG": (
        "svgg",
        {
            "goals.sampler.particles": 100,
            "goals.sampler.interval": 20,
            "goals.sampler.bandwidth": 1,
            "goals.sampler.optimiser": "plain",
            "goals.sampler.learning_rate": 1e-3,
            "goals.target.interval": 4000,
            "goals.target.temperature": 1,
            f"{SKILLS}.hidden": (64, 64),
            f"{SKILLS}.activation": "gelu",
            f"{SKILLS}.learning_rate": 1e-3,
            f"{SKILLS}.batch_size": 100,
            f"{SKILLS}.history": 1000,
            f"{SKILLS}.updates": 100,
            f"{SKILLS}.balance": True,
            f"{VALIDITY}.bandwidth": 1,
            f"{VALIDITY}.nu": None,
            f"{VALIDITY}.samples": None,
            f"{VALIDITY}.sharpness": None,
        },
    ),
    "MEGA": (
        "mega",
        {
            "goals.bandwidth": 0.1,
            "goals.density_samples": 10_000,
            "goals.candidates": 100,
            "goals.cutoff": -3,
            "goals.pool": None,
        },
    ),
    "GoalGAN": (
        "goalgan",
        {
            "goals.sampler.noise_size": 4,
            "goals.sampler.hidden": (64, 64),
            "goals.sampler.interval": 2000,
            "goals.sampler.batch_size": 200,
            "goals.sampler.updates": 100,
            "goals.sampler.learning_rate": 1e-3,
            "goals.target.band": (0.1, 0.9),
            "goals.sampler.goal_noise": None,
            f"{SKILLS}.balance": None,
        },
    ),
    "DROIDE": (
        "droide",
        {
            f"{VAE}.latent_size": 2,
            f"{VAE}.beta": 2,
            f"{VAE}.free_nats": 0,
            f"{VAE}.learning_rate": 2e-3,
            f"{VAE}.batch_size": 100,
            f"{VAE}.network.resolution": 82,
            f"{VAE}.network.channels": (32, 64, 128, 256),
            f"{VAE}.network.keypoints": 0,
            f"{VAE}.network.hidden": (512, 128),
            f"{VAE}.schedule.early_steps": 100_000,
            f"{VAE}.schedule.early_interval": 5000,
            f"{VAE}.schedule.interval": 10_000,
            f"{VAE}.schedule.epochs": 1,
            f"{VAE}.schedule.updates": 50,
            f"{VAE}.weighting.learning_rate": 2e-6,
            f"{VAE}.weighting.updates": 10,
            f"{VAE}.weighting.resample": False,
            f"{VAE}.weighting.normalize": False,
            f"{VAE}.weighting.cap_quantile": 1,
            f"{VAE}.weighting.temperature": None,  # printed as -1, which eq. 5.9 does not allow
            f"{VAE}.network.stride": None,
            f"{VAE}.schedule.train_size": None,
            f"{VAE}.likelihood_samples": None,
            f"{VAE}.threshold": None,
            f"{VAE}.acting_rate": None,
            f"{VAE}.input_gain": None,
            f"{VAE}.output_gain": None,
            f"{VAE}.initial_log_std": None,
        },
    ),
    "Skew-Fit": (
        "skewfit",
        {
            f"{VAE}.weighting.alpha": -1,
            f"{VAE}.weighting.resample": True,
            f"{VAE}.weighting.normalize": False,
            f"{VAE}.weighting.cap_quantile": 1,
        },
    ),
}
PRINTED["DDPG on latents"] = (
    "droide",
    PRINTED["DDPG"][1]
    | {"learner.discount": 0.98, "learner.activation": "relu"}
    | {"learner.diagonals": None, "learner.annealing": None},
)


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_text, value)) or "none"
    return f"{value:g}" if isinstance(value, float) else "fitted" if value is None else str(value)


def hyperparameters(name: str) -> pd.DataFrame:
    (method, printed), params = PRINTED[name], read_params()
    table = {
        "Setting": [f"`{setting}`" for setting in printed],
        "In the thesis": ["not given" if v is None else _text(v) for v in printed.values()],
    }
    for profile in PROFILES:
        jobs = params.jobs("representation" if method in PIXEL_METHODS else "coverage", profile)
        run = next(job for job in jobs if job.method == method).settings
        table[f"`{profile}`"] = [_text(attrgetter(setting)(run)) for setting in printed]
    return pd.DataFrame(table)


def _vae_data(vae: Config | None) -> str:
    match getattr(vae, "weighting", None):
        case ClosedFormConfig(alpha=alpha):
            return f"visited states × p(x)^α, α = {alpha:g}"
        case LearntConfig(temperature=temperature):
            return f"visited states × r_ψ(x), λ = {temperature:g}"
    return "visited states"


def _latent_goals(goals: SelectorConfig) -> str:
    match goals:
        case MegaConfig():
            return f"the least achieved of {goals.candidates} prior samples"
        case SkewedConfig():
            return f"prior × achieved density^α, α = {goals.alpha:g}"
        case SampledConfig(target=TargetConfig(skills="band", band=(low, high))):
            return f"prior, where {low:g} < D(z) < {high:g}"
        case SampledConfig(target=target):
            return f"prior × exp f(D(z)), f the beta density ({_text(target.beta)})"
    return "prior, N(0, I)"


def pixel_methods(experiment: str) -> pd.DataFrame:
    """Tables 5.1 and 5.2, read from the settings that an experiment resolves to."""
    runs = {job.method: job.settings for job in read_params().jobs(experiment)}
    return pd.DataFrame(
        {
            "Method": title(method),
            "`method`": f"`{method}`",
            "The VAE trains on": _vae_data(run.representation),
            "Goals come from": _latent_goals(run.goals),
        }
        for method, run in runs.items()
    )
