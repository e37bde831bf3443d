"""The commands for mixing and writing plugins."""

import json

from parsimon.cli.app import AsJson, app
from parsimon_core.registry import registry


@app.command()
def plugins(as_json: AsJson = False) -> None:
    """List the installed components and recipes."""
    from parsimon.listing import installed, show

    if as_json:
        print(json.dumps({"components": installed(), "broken": registry().broken}))
    else:
        show(installed())
