"""Print each dependency pinned to the oldest version that pyproject.toml declares."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["test"]]:
    if requirement in project["dependencies"] or requirement.startswith(
        ("scikit-learn", "formulaic", "pandas", "pyarrow")
    ):
        print(requirement.replace(">=", "=="))
