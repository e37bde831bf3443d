"""Columns of any kind become numeric inputs, the same way in training and later."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest

from parsimon_core import ParsimonError
from parsimon_plugins.columns import Encoding, Input

TRAINING = pd.DataFrame(
    {
        "mass": [1.0, np.nan, 3.0, 10.0],
        "colour": ["red", " red ", None, "blue"],
        "wet": [True, False, False, False],
        "day": pd.to_datetime(["1970-01-02", "1970-01-03", None, "1970-01-11"]),
    }
)


def fitted(table):
    return Encoding.fit(table, list(table))


def test_each_kind_of_column_becomes_named_numbers():
    encoding = fitted(TRAINING)
    assert encoding.names == ["mass", "colour=blue", "colour=red", "wet=True", "day"]
    expected = [[1, 0, 1, 1, 1], [3, 0, 1, 0, 2], [3, 0, 1, 0, 2], [10, 1, 0, 0, 10]]
    assert encoding.transform(TRAINING).tolist() == expected
    assert encoding.transform(TRAINING.to_numpy()).tolist() == expected


def test_later_rows_are_filled_from_the_training_rows_in_any_order_and_spelling():
    encoding = Encoding.from_json(json.loads(json.dumps(fitted(TRAINING).to_json())))
    later = pd.DataFrame(
        {
            "day": ["1970-01-05T12:00", dt.date(1970, 1, 1)],
            "extra": ["a", "b"],
            "wet": [1, "FALSE"],
            "colour": ["green", "blue"],
            "mass": pd.array([None, 100], "Int64"),
        }
    )
    assert encoding.transform(later).tolist() == [[3, 0, 0, 1, 4.5], [100, 1, 0, 0, 0]]
    assert encoding.only(["colour=blue"]).transform(later[["colour"]]).tolist() == [[0], [1]]
    with pytest.raises(ParsimonError, match="no column 'mass'; did you mean 'Mass'"):
        encoding.transform(later.rename(columns={"mass": "Mass"}))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_clean_numbers_are_not_copied_and_gaps_are_not_filled_in_place(dtype):
    X = np.arange(6, dtype=dtype).reshape(3, 2)
    encoding = Encoding.fit(X, ["a", "b"])
    assert encoding.transform(X) is X
    X[0, 0] = np.nan
    assert encoding.transform(X)[0, 0] == 2
    assert np.isnan(X[0, 0])


def test_grades_and_chosen_categories_are_categories_and_an_id_is_no_input():
    table = pd.DataFrame({"doors": ["2", "4", "5more"] * 10, "id": [f"P{i}" for i in range(30)]})
    table["gears"] = pd.Categorical([4, 5] * 15, categories=[4, 5, 6])
    assert fitted(table).names == ["doors=2", "doors=4", "doors=5more", "gears=4", "gears=5"]
    assert fitted(table).only(["gears=4"]).transform(pd.DataFrame({"gears": [4.0]})) == 1


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2", "broken", "4"], "'a' is not numeric: row 3 holds 'broken'"),
        (["<LOD"] * 40 + [str(i / 7) for i in range(20)], "row 1 holds '<LOD'"),
        (["2020-01-01", "2020-01-02", "soon"], "not all dates: row 3 holds 'soon'"),
        ([1, np.inf], "'a' has infinity, first in row 2"),
        ([f"c{i}" for i in range(1001)] * 2, "1,001 categories, past the limit of 1,000"),
        ([1j, 2], "Complex data"),
    ],
)
def test_a_bad_column_is_named(cells, message):
    with pytest.raises(ParsimonError, match=message):
        fitted(pd.DataFrame({"a": cells}))


def test_a_gap_without_a_fill_and_a_cell_of_no_known_type_are_errors():
    with pytest.raises(ParsimonError, match="'a' has NaN, first in row 2"):
        Encoding([Input("a", "a")], ["a"]).transform([[1], [np.nan]])
    with pytest.raises(TypeError, match=r"argument must be .* string.* number"):
        Encoding.fit(np.array([[{}], [1]], object), ["a"])


@pytest.mark.parametrize(
    "change", [{"kind": "x"}, {"fill": "1"}, {"fill": np.inf}, {"column": "b"}, {"category": "c"}]
)
def test_a_damaged_description_is_refused(change):
    with pytest.raises(ParsimonError, match="damaged"):
        Encoding.from_json({"inputs": [{"name": "a", "column": "a"} | change], "columns": ["a"]})
