"""The commands for mixing and writing plugins."""

import json
from typing import Annotated

from typer import Argument, Context, Option

from parsimon.cli.app import AsJson, app
from parsimon_core.kinds import KINDS
from parsimon_core.registry import registry


@app.command()
def plugins(
    as_json: AsJson = False,
    markdown: Annotated[bool, Option("--markdown", help="Print the full reference.")] = False,
) -> None:
    """List the installed components and recipes."""
    from parsimon import listing, reference

    if as_json:
        print(json.dumps({"components": listing.installed(), "broken": registry().broken}))
    elif markdown:
        print(reference.markdown(), end="")
    else:
        listing.show(listing.installed())


@app.command()
def new_plugin(
    name: Annotated[str, Argument(help="Of the package and its component, such as my-idea.")],
    kind: Annotated[str, Option(help=f"One of {', '.join(KINDS)}.")],
) -> None:
    """Write a package with a working component, a test and a README into ./NAME."""
    from parsimon.scaffold import scaffold

    folder = scaffold(name, kind)
    print(f'Wrote {folder}/. Next:\n\n  cd {folder}\n  pip install -e ".[test]"\n  pytest')


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def lab(context: Context) -> None:
    """Open the workbench in JupyterLab, which takes any options, such as --port=8890."""
    from parsimon.lab import launch

    launch(context.args)
