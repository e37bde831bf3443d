"""Tables as people have them: the one reader of the command line and the workbench."""

from parsimon.tables.files import SUFFIXES
from parsimon.tables.reader import read_table
from parsimon.tables.roles import Samples, samples

__all__ = ["SUFFIXES", "Samples", "read_table", "samples"]
