"""Add the profiles and the tracked runs' records to a built package. See also pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

PATTERNS = ("params.yaml", "data/fixtures/*.json", "data/runs/*/[!.]*/*/seed*.json")


class BuildWithTrackedResults(build_py):
    def run(self) -> None:
        super().run()
        directory = Path(self.build_lib, "thesis_lib", "tracked")
        shutil.rmtree(directory, ignore_errors=True)
        for path in (path for pattern in PATTERNS for path in Path().glob(pattern)):
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, directory / path)


setup(cmdclass={"build_py": BuildWithTrackedResults})
