"""Print the requirements of the oldest supported environment: each library at the least declared version."""

import tomllib
from pathlib import Path

USERS_LIBRARIES = ("scikit-learn", "formulaic", "pandas", "pyarrow")
NOT_NEEDED = ("pyspark", "playwright", "notebook")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    print(requirement.replace(">=", "=="))
for requirement in project["optional-dependencies"]["test"]:
    if requirement.startswith(USERS_LIBRARIES):
        print(requirement.replace(">=", "=="))
    elif not requirement.startswith(NOT_NEEDED):
        print(requirement)
