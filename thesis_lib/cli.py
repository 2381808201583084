"""The command line: `thesis-lib --help`."""

import os
import sys
import warnings
from argparse import ArgumentParser
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, NoReturn

from thesis_lib import commands, pipeline
from thesis_lib.checks import check_results, retrain_runs
from thesis_lib.experiments.provenance import DATA_ROOT, ROOT
from thesis_lib.experiments.signals import exit_with_parent
from thesis_lib.profiles import run_profile
from thesis_lib.reference import format_reference


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, without the usage."""
        self.exit(2, f"error: {message}\n")


def _add_run_commands(subparsers: Any) -> None:
    train = subparsers.add_parser("train", help="train runs into a directory")
    train.add_argument("--env", default="maze0", help="a maze's name or path, or a Gymnasium id")
    train.add_argument("--method", default="best", help="a name, or a selector as module:Class")
    train.add_argument("--seeds", type=int, nargs="+", default=[0])
    train.add_argument("--steps", help="per run, such as 100000 or 1e5")
    train.add_argument("--out", default="scratch", metavar="DIR")
    repeated: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}
    train.add_argument("--set", dest="assignments", metavar="KEY=VALUE", **repeated)
    train.add_argument("--sweep", dest="axes", metavar="KEY=A,B", **repeated)
    train.add_argument("--name", help="the runs' label; it lets runs of your own code be reused")
    train.add_argument("--profile", help="take the defaults from this profile")
    train.add_argument("--workers", type=int, default=1)
    train.add_argument("--device", default="auto")
    train.add_argument("--tensorboard", metavar="DIR", help="log there while training")
    train.set_defaults(run=commands.train_runs)

    lister = subparsers.add_parser("list", help="list stored runs with their last coverage")
    lister.set_defaults(run=commands.list_runs)

    compare = subparsers.add_parser("compare", help="print each method's score by environment")
    compare.add_argument("--score", choices=["final", "area"], default="final")
    compare.set_defaults(run=commands.compare_runs)

    plot = subparsers.add_parser("plot", help="draw each method's curve into a file")
    plot.add_argument("--column", default="coverage", help="a measure or a metric")
    plot.add_argument("--output", type=Path, default="curves.png", help=".png, .pdf or .svg")
    plot.set_defaults(run=commands.plot_runs)

    parameters = subparsers.add_parser("parameters", help="print every setting, as Markdown")
    parameters.set_defaults(run=lambda: print(format_reference(), end=""))

    for command in (lister, compare, plot):
        command.add_argument("directories", nargs="*", default=["scratch"], metavar="DIR")
    for command in (compare, plot):
        command.add_argument("--baselines", metavar="EXPERIMENT", help="add these tracked runs")


def _add_pipeline_commands(subparsers: Any) -> None:
    stage = subparsers.add_parser("stage", help="train an experiment of params.yaml")
    stage.add_argument("experiment")
    stage.set_defaults(run=pipeline.run_training_notebook)

    retrain = subparsers.add_parser("retrain", help="train tracked runs again, and compare them")
    retrain.add_argument("name", help="a notebook, such as figure_4_4, or an experiment")
    retrain.add_argument("--env")
    retrain.add_argument("--method")
    retrain.add_argument("--seed", type=int)
    retrain.set_defaults(run=retrain_runs)

    for command in (stage, retrain):
        command.add_argument("--workers", type=int, default=os.environ.get("WORKERS") or None)
        command.add_argument("--device", default=os.environ.get("DEVICE") or "auto")

    draw = subparsers.add_parser("draw", help="run a figure's notebook and save its figures")
    draw.add_argument("name")
    draw.set_defaults(run=pipeline.draw_notebook)

    profile = subparsers.add_parser("profile", help="run the pipeline at a profile, under build/")
    profile.add_argument("profile")
    profile.add_argument("stages", nargs="*")
    profile.add_argument(
        "--fresh", action="store_true", help="start from nothing, and share nothing"
    )
    profile.set_defaults(run=run_profile)

    checker = subparsers.add_parser("check", help="list missing and stale tracked runs")
    checker.add_argument("--play", action="store_true", help="also roll out the stored policies")
    checker.set_defaults(run=check_results)


def create_parser() -> ArgumentParser:
    """The pipeline's commands exist only in a checkout."""
    root = Parser(prog="thesis-lib")
    subparsers = root.add_subparsers(required=True, metavar="COMMAND")
    _add_run_commands(subparsers)
    if DATA_ROOT == ROOT:
        _add_pipeline_commands(subparsers)
    return root


def main(argv: list[str] | None = None) -> None:
    arguments = vars(create_parser().parse_args(argv))
    if "DVC_STAGE" in os.environ:
        exit_with_parent(os.getppid())
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
            sys.exit(int(arguments.pop("run")(**arguments) or 0))
    except (ValueError, LookupError, OSError, RuntimeError, CalledProcessError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted; the same command goes on from here")
