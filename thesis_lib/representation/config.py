"""The `representation` settings (table B.1)."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from thesis_lib.core.config import (
    Config,
    Count,
    NonNegative,
    Positive,
    SampleCount,
    Share,
    Widths,
    nested_default,
)

KERNEL = 4
# A maze's agent is then about as narrow as a stride of 4, which would move a keypoint in steps.
COARSE_RESOLUTIONS = range(16, 40)


class ImageNetworkConfig(Config):
    """The encoder, which the decoder mirrors and DROIDE's weighter repeats."""

    resolution: Annotated[int, Field(ge=2, le=256)] = Field(
        default=48, description="frames are resized to this many pixels a side"
    )
    channels: tuple[Annotated[Count, Field(le=1024)], ...] = Field(
        default=(8, 32), description="of 4 × 4 convolutions; without any, the networks are MLPs"
    )
    stride: Literal["auto", 2, 4] = Field(
        default="auto", description="of the convolutions; `auto` is 2 from 16 to 39 pixels, else 4"
    )
    keypoints: Annotated[int, Field(ge=0, le=256)] = Field(
        default=4,
        description="that the encoder locates on its first convolution's output, in place of its "
        "other convolutions; 0 for none",
    )
    hidden: Widths = Field(default=(64, 64), description="the widths of the dense layers")

    def resolve_stride(self) -> int:
        if self.stride != "auto":
            return self.stride
        return 2 if self.resolution in COARSE_RESOLUTIONS else 4

    @model_validator(mode="after")
    def _validate_convolutions(self) -> Self:
        minimum = 3 * 2 ** len(self.channels) - 2
        if self.resolve_stride() < KERNEL and self.resolution < minimum:
            raise ValueError(f"these convolutions need a resolution of at least {minimum}")
        if self.keypoints and self.channels and self.resolution < (minimum := KERNEL + 2):
            raise ValueError(f"`keypoints` need a resolution of at least {minimum}")
        return self


class VaeScheduleConfig(Config):
    """When the VAE trains, and for how long (B.2.1)."""

    early_steps: Count = Field(
        default=110_000, description="steps for which `early_interval` holds"
    )
    early_interval: Count = Field(default=10_000, description="steps between phases at first")
    interval: Count = Field(default=40_000, description="steps between phases after that")
    epochs: Count = Field(default=5, description="per phase; each weighs a new train set")
    train_size: Count = Field(default=100_000, description="visited states in a train set")
    max_frames: Count | None = Field(
        default=512, description="a train set with more distinct frames keeps a uniform sample"
    )
    updates: Count = Field(default=40, description="minibatches per epoch")
    frozen_share: Annotated[float, Field(ge=0, lt=1)] = Field(
        default=0, description="last share of the run, in which no phase after the first starts"
    )


class WeightingConfig(Config):
    resample: bool = Field(
        default=True, description="sample minibatches by the weights, rather than weigh the losses"
    )
    normalize: bool = Field(
        default=True,
        description="replace the log-likelihoods by the normal scores of their ranks, so that α "
        "and λ mean the same at any resolution",
    )
    cap_quantile: Share = Field(
        default=0.97, description="no distinct frame weighs more than the one at this quantile"
    )


class UniformConfig(WeightingConfig):
    """RIG: all frames weigh the same."""

    kind: Literal["uniform"] = "uniform"


class ClosedFormConfig(WeightingConfig):
    """Skew-Fit: a power of each frame's likelihood."""

    kind: Literal["closed_form"] = "closed_form"
    alpha: Annotated[float, Field(le=0)] = Field(default=-1.5, description="that power")


class LearntConfig(WeightingConfig):
    """DROIDE: a network learns the weights."""

    kind: Literal["learnt"] = "learnt"
    temperature: Positive = Field(default=0.2, description="λ")
    learning_rate: Positive = Field(default=1e-3, description="of Adam")
    batch_size: SampleCount = Field(default=32, description="frames per minibatch")
    updates: Count = Field(default=20, description="minibatches per epoch")


class VaeConfig(Config):
    """The online β-VAE of algorithm 4."""

    kind: Literal["vae"] = "vae"
    weighting: Annotated[
        UniformConfig | ClosedFormConfig | LearntConfig, Field(discriminator="kind")
    ] = nested_default("of the frames in the VAE's loss", kind="learnt")
    network: ImageNetworkConfig = nested_default("the architecture")
    schedule: VaeScheduleConfig = nested_default("the phases of training")
    latent_size: Annotated[Count, Field(le=64)] = Field(default=2, description="of an encoding")
    prior_components: Annotated[int, Field(ge=0, le=1000)] = Field(
        default=0, description="Gaussians in a learnt prior (eq. 5.17); 0 for the fixed N(0, I)"
    )
    beta: NonNegative = Field(default=4, description="the weight of the KL term")
    free_nats: NonNegative = Field(
        default=2,
        description="of KL per latent axis that cost nothing, so that no axis falls out of use; "
        "a learnt prior has none",
    )
    odometry: NonNegative = Field(
        default=0, description="weight of a loss that makes a step move the latent by its action"
    )
    temporal_contrast: NonNegative = Field(
        default=0,
        description="weight of a loss that makes latent distance follow temporal distance",
    )
    initial_log_std: Annotated[float, Field(ge=-6, le=0)] = Field(
        default=-2.5, description="of the posterior; a wide one makes the first latents too large"
    )
    input_gain: Positive = Field(default=4, description="multiplies the centred frames")
    output_gain: Positive = Field(default=4, description="multiplies the decoder's logits")
    learning_rate: Positive = Field(default=2e-3, description="of Adam")
    batch_size: SampleCount = Field(default=32, description="frames per minibatch")
    likelihood_samples: Annotated[Count, Field(le=1000)] = Field(default=1, description="M")
    acting_rate: Annotated[float, Field(gt=0, le=1)] = Field(
        default=0.02, description="per minibatch, of the averaged encoder that the agent uses"
    )
    threshold: Positive = Field(default=0.08, description="latent distance that counts as success")
    memory_megabytes: Positive = Field(
        default=500, description="for frames; past it, the oldest episodes are evicted"
    )
