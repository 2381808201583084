"""From a finished run to the job that extends it."""

from dataclasses import replace

from thesis_lib.config import RunConfig
from thesis_lib.engine.schedule import TrainingSchedule
from thesis_lib.experiments.errors import format_validation_errors
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.limits import get_env_shape
from thesis_lib.experiments.provenance import compute_digest
from thesis_lib.experiments.results import StoredRun


def extend_job(run: StoredRun, steps: int) -> Job:
    """Evaluations and snapshots keep their spacing, and a change of environment its step."""
    job, config = run.get_job(), run.settings
    run.find_final_checkpoint()
    with format_validation_errors():
        longer = RunConfig.model_validate(dict(config, steps=steps))
    if longer.steps <= config.steps:
        raise ValueError(f"steps is the new total, so it must exceed {config.steps:,}, not {steps}")
    horizon = get_env_shape(job).horizon
    before, after = TrainingSchedule(config, horizon), TrainingSchedule(longer, horizon)
    ratio = after.final_step / before.final_step
    changes = {
        "evaluations": round(ratio * before.evaluation_count),
        "snapshots": round(ratio * min(config.snapshots, before.evaluation_count)),
        "continued_from": (*config.continued_from, config.steps),
    }
    if config.change and before.change_step:
        share = before.change_step / after.final_step
        changes["change"] = config.change.model_copy(update={"after": share})
    return replace(
        job,
        settings=longer.model_copy(update=changes),
        sweep={key: value for key, value in job.sweep.items() if key not in ("steps", *changes)},
        invocation=compute_digest([run.record["source"], run.record["invocation"]]),
        parent_directory=run.path.parent,
    )
