"""What a user can say about a table. Each field is an option of the command line, with its help."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict

from parsimon_core.registry import validated

_listed = BeforeValidator(lambda given: [given] if isinstance(given, str | int | float) else given)
Many = Annotated[list[str], _listed]
Order = Literal["dmy", "mdy", "ymd"]


class Options(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True
    )

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        return validated(cls, given, "the table")

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


class Reading(Options):
    """How a file becomes a table."""

    sheet: Annotated[str | None, "A workbook's sheet, by name or by number from 1."] = None
    na: Annotated[Many, "VALUE, or COLUMN=VALUE, that stands for missing."] = []
    ignore: Annotated[Many, "Columns to leave out."] = []
    text: Annotated[Many, "Columns that hold categories, even if they look like numbers."] = []
    header: Annotated[int | None, "The line that holds the columns' names."] = None
    skip: Annotated[list[int], _listed, "A line to leave out."] = []
    decimal: Annotated[Literal[".", ","] | None, "The decimal mark, if 1,234 leaves it open."] = (
        None
    )
    dates: Annotated[Order | None, "The order in 01/02/03."] = None
    separator: Annotated[str | None, "The character between cells, or `tab`."] = None
    encoding: Annotated[str | None, "If it is not UTF-8, UTF-16 or cp1252; e.g. cp1251."] = None


class Roles(Options):
    """What the columns beside the target are for, and which rows are held out."""

    use: Annotated[Many, "Columns to use although they look like IDs."] = []
    real: Annotated[Many, "VALUE, or COLUMN=VALUE, that only looks like a code for missing."] = []
    group: Annotated[str | None, "Rows with one value in this column are held out together."] = None
    split: Annotated[Literal["random", "time"], "`time` holds out the latest rows."] = "random"
    order: Annotated[str | None, "With --split time: the column that tells the time."] = None


class Conventions(Options):
    """The options of `fit` that its model file keeps, since they hold for later tables too."""

    na: list[str] = []
    real: list[str] = []
    dates: Order | None = None
