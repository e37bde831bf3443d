"""Write a new plugin package."""

import keyword
import re
import tomllib
from importlib.util import find_spec
from pathlib import Path
from string import Template

from parsimon_core import ParsimonError
from parsimon_core.errors import suggest
from parsimon_core.kinds import KINDS
from parsimon_core.registry import registry


def scaffold(project: str, kind: str, parent: Path = Path()) -> Path:
    """Write the folder `parent/project`, which must be new, and return it."""
    folder, name = parent / project, project.lower().replace("-", "_")
    kind = kind.replace("-", "_")
    if kind not in KINDS:
        raise ParsimonError(f"There is no kind {kind!r}; {suggest(kind, KINDS)}")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", project):
        raise ParsimonError(
            f"{project!r} cannot name a package; begin with a letter, and join words of letters "
            "and digits with '-' or '_'."
        )
    if folder.exists():
        raise ParsimonError(f"{str(folder)!r} exists already; choose another name.")
    if owner := registry().packages.get((kind, name)):
        raise ParsimonError(f"The package {owner!r} has a {kind} {name!r}; choose another name.")
    if keyword.iskeyword(name) or find_spec(name):
        raise ParsimonError(f"{name!r} is a Python keyword or module; choose another name.")
    for path, text in _files(project, name, kind).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")
    return folder


def _files(project: str, name: str, kind: str) -> dict[str, str]:
    templates = tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))
    own, title = templates["kinds"][kind], name.title().replace("_", "")
    words = {"project": project, "name": name, "kind": kind}
    words["Class"] = title + KINDS[kind].__name__ * (keyword.iskeyword(title) or title == "Field")

    def filled(text: str) -> str:
        return Template(text).substitute(words)

    words["choice"] = filled(own.get("choice", '"$name"'))
    words["usage"] = filled(templates["usage"][own["usage"]])
    words["component"] = filled(own["component"])
    words["numpy"] = "import numpy as np\n" if "np." in own["component"] else ""
    return {filled(path): filled(text) for path, text in templates["files"].items()}
