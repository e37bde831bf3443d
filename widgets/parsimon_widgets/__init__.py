"""The Jupyter workbench."""

from parsimon_widgets.sources import as_table, sample
from parsimon_widgets.workbench import Workbench

__all__ = ["Workbench", "as_table", "sample"]
