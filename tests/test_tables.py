"""Each way of saving a table gives the clean table, or an error that names the line."""

import datetime as dt
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parsimon.holdout import Job
from parsimon.tables import read_table, samples
from parsimon_core import ParsimonError

HEADER = "site,day,flow °C,y\n"
BODY = "Köln,2024-01-31,1234.5,-1\nOslo,2024-02-01,,2.25\nKöln,2024-02-02,0.5,3\n"
CLEAN = HEADER + BODY
EXPECTED = {
    "site": ["Köln", "Oslo", "Köln"],
    "day": list(pd.date_range("2024-01-31", periods=3)),
    "flow °C": [1234.5, None, 0.5],
    "y": [-1, 2.25, 3],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(content, name="t.csv", **options):
    return read_table(
        io.BytesIO(content.encode() if isinstance(content, str) else content), name, **options
    )


def cells(table):
    return {name: [None if pd.isna(v) else v for v in table[name]] for name in table}


def column(*values, separator=";", **options):
    rows = "".join(f"{value}{separator}{i}\n" for i, value in enumerate(values))
    return cells(read(f"a{separator}b\n{rows}", **options))["a"]


def workbook(merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(**files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "separate accents": CLEAN.replace("ö", "o\u0308"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace("\n", '"\n"').replace(",", '", "').join('""')[:-2],
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "minus sign": CLEAN.replace("-1\n", "\u22121\n"),
    "brackets": CLEAN.replace("-1\n", "(1)\n"),
    "missing": CLEAN.replace(",,", ",?,"),
    "title": "Plant report, week 5\n\n" + CLEAN,
    "export details": "sep=;\nOperator:;Kim\nVersion:;3\n" + GERMAN,
    "names in two rows": "Where,,Measured,\n" + CLEAN,
    "units": HEADER + ",,l/s,kg\n" + BODY,
    "empty rows and columns": "\n" + "".join(f",{line},,\n,,,,,,\n" for line in CLEAN.splitlines()),
    "separators after the rows alone": HEADER + BODY.replace("\n", ",\n"),
    "total and remark": CLEAN + "Total,,1235,4.25\n\nSource: the plant\n",
    "joined files": CLEAN.replace("Oslo", f"Second part,,,\n{HEADER}Oslo"),
    "subtotals": CLEAN.replace("Oslo", "Köln Total,,1234.5,-1\nOslo") + "Subtotal,,0.5,5.25\n",
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "1/2/2024"),
    "month names": CLEAN.replace("2024-01-31", "31-Jan-24").replace("2024-02-01", '"Feb 1, 2024"'),
}


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_same_table(way):
    assert cells(read(SAVED[way])) == EXPECTED


def test_each_format_gives_the_same_table(tmp_path):
    rows = [list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]
    files = {
        "t.csv.gz": gzip.compress(GERMAN.encode()),
        "t.tsv.XZ": lzma.compress(CLEAN.replace(",", "\t").encode()),
        "t.zip": zipped(table=CLEAN),
        "t.xlsx": workbook(notes=[["See the next sheet"]], data=[["Title"], [], *rows]),
        "t.parquet": pd.DataFrame(EXPECTED).to_parquet(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        assert cells(read_table(tmp_path / name)) == EXPECTED
        with pytest.raises(ParsimonError, match=f"Cannot read '{name}': it is"):
            read(content[:40], name)
    assert cells(read("  a   b\n  1  2.5\n 30  4\n", "t.dat")) == {"a": [1, 30], "b": [2.5, 4]}
    assert list(read("давление,y\n1,2\n".encode("cp1251"), encoding="cp1251")) == ["давление", "y"]


def test_a_workbook_has_sheets_merged_cells_times_and_numbers_stored_as_text():
    rows = [["batch", "at", "x"], ["A", dt.time(6, 30), 1.234], [None, dt.timedelta(1.5), "2.5"]]
    content = workbook("A2:A3", First=[["a"], [1]], Second=rows)
    expected = {"batch": ["A", "A"], "at": [6.5, 36], "x": [1.234, 2.5]}
    for sheet in ("second", 2):
        assert cells(read(content, "t.xlsx", sheet=sheet)) == expected
    assert "--sheet chooses 'Second'" in read(content, "t.xlsx").attrs["notes"][0]
    with pytest.raises(ParsimonError, match="no sheet 'secnd'; did you mean 'Second'"):
        read(content, "t.xlsx", sheet="secnd")


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["1,234", "2,500"], {"decimal": ","}, [1.234, 2.5]),
        (["1.234", "2.500"], {"decimal": ","}, [1234, 2500]),
        (['"1,234"', "987"], {"separator": ","}, [1234, 987]),
        (["1.234", "2.500"], {"separator": ","}, [1.234, 2.5]),
        (["5%", "12,5 %"], {}, [0.05, 0.125]),
        (["$1,200.50", "-$3"], {}, [1200.5, -3]),
        (["12 kg", "3.5kg"], {}, [12, 3.5]),
        (["-200,0", "1,5", "bad", "-"], {"na": [-200, "bad"]}, [None, 1.5, None, None]),
        (["0", "1"], {"na": "B=0"}, [0, 1]),
        (["TRUE", "false", "NA"], {}, [True, False, None]),
        (["None", "mild", "n/a"], {}, ["None", "mild", None]),
        (["EU", "NA", "AS"], {}, ["EU", "NA", "AS"]),
        (["007", "7"], {"text": "a"}, ["007", "7"]),
        (["31/01/24", "15/02/24"], {}, [dt.datetime(2024, 1, 31), dt.datetime(2024, 2, 15)]),
        (["24/01/31"], {"dates": "ymd"}, [dt.datetime(2024, 1, 31)]),
        (["18.00.00", "06.30.00"], {}, [18, 6.5]),
        (["01.02.2024 18:30"], {}, [dt.datetime(2024, 2, 1, 18, 30)]),
        (["1/2/24 6:30 PM"], {"dates": "mdy"}, [dt.datetime(2024, 1, 2, 18, 30)]),
        (["2024-01-01T02:00+02:00"], {}, [dt.datetime(2024, 1, 1)]),
    ],
)
def test_cells_as_people_type_them(values, options, expected):
    assert column(*values, **options) == expected


def test_one_column_settles_the_decimal_mark_of_another():
    assert cells(read("a;b\n1.234;2,5\n12.000;1,234\n")) == {"a": [1234, 12000], "b": [2.5, 1.234]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n7;1\n1,234;2\n", "line 3 holds '1,234', whose mark may be for decimals"),
        ("a;b\n1.234;2\n", "line 2 holds '1.234', whose mark"),
        ("a;b\n1.5;1\n2.5;2\n3,5;3\n", "'a' is not numeric: line 4 holds '3,5'"),
        ("a;b\n5%;1\n6%;2\n0.5;3\n", "line 4 holds '0.5'"),
        ("a;b\n5 kg;1\n6 kg;2\n70 g;3\n", "line 4 holds '70 g'"),
        ("a,b\n01/02/2024,1\n03/02/2024,2\n", "line 2 holds '01/02/2024', where the day or"),
        ("a,b\n24/01/31,1\n24/02/15,2\n", "line 2 holds '24/01/31', where"),
        ("k,a,b\nA,<0.1,<0.5\nB,3,1\nC,4,2\n", "line 2 holds '<0.1'"),
        ("k,a,b\nA,failed,error\nB,3,1\nC,4,2\n", "line 2 holds 'failed'"),
        ("a,b\n1,5,2,5\n2,5,3,5\n", "line 2 has more cells"),
        ("a,b\n13/1/2024,1\n14/1/2024,2\n1/15/2024,3\n", "not all dates: line 4"),
        ('T\n\na,b\n"x\ny",1\n\nz,2\nz,oops\n', "'b' is not numeric: line 8 holds 'oops'"),
        ("a,b,c\nx,oops,oops\nx,1,2\ny,3,4\n", "line 2 holds 'oops'"),
        ("a,b,c\n1,2,3\n4,6\n7,8,9\n", "line 3 has fewer cells than the header's 3 names"),
        ("a,b,c\n" + "1,2,\n1,2,3\n1,2,3\n" * 600 + "4,6\n", "line 1802 has fewer cells"),
        ("a,b\n" + "1,2\n" * 600 + "1,2,3,4,5\n", "line 602 has more cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "a quote in line 3 is not closed"),
        ('a,b,c\n1,x,1\n2,",2\n3,",3\n4,y,4\n', "a quote in line 3 is not closed there"),
        ("a,b,b\n1,2,3\n", "the column 'b' twice"),
        (bytes(range(256)) * 4, "not text"),
        (",".join(map(str, range(100_001))), "100,001 columns pass the limit of 100,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_in_doubt_is_an_error_with_its_line(content, message):
    with pytest.raises(ParsimonError, match=message):
        read(content, **({"separator": ","} if "limit" in message else {}))


def test_options_lead_past_those_errors_and_the_notes_tell_of_them():
    table = read("a,b,c\n1,2,x\n4,5,6,7\n7,8,1\n9,9,2\n", skip=3, ignore="C")
    assert cells(table) == {"a": [1, 7, 9], "b": [2, 8, 9]}
    assert table.index.tolist() == [2, 4, 5]
    assert table.attrs["notes"][1:] == ["Left out line 3: as asked", "Left out 'c': as asked"]
    assert list(read("operator,Kim\nt,y\n1,2\n2,3\n", header=2)) == ["t", "y"]


def test_rows_that_only_look_odd_are_kept():
    assert len(read("a,b,remark\n1,2\n3,4,checked\n5,6\n")) == 3
    assert len(read("name,y\nAnn Lee,1\nBo Kim,2\nCy Wu,\n")) == 3
    assert len(read("a,b,c\n" + "1,2,\n1,2,3\n1,2,3\n" * 600 + ",,\nNA,NA,NA\n")) == 1801
    assert len(read("grade,y\nAverage,1\nGood,2\nAverage,3\n")) == 3
    assert list(read("Spectra\nfat,850,852,854\n1,2,3,4\n5,6,7,8\n")) == [
        "fat",
        "850",
        "852",
        "854",
    ]


def test_a_last_row_of_sums_is_left_out_without_a_label():
    assert len(read("a,b\n" + "1,2.5\n" * 6 + "6,15\n")) == 6
    assert len(read("a,b\n" + "1,2.5\n" * 6 + "6,14\n")) == 7


def test_a_late_word_in_a_long_file_is_found():
    with pytest.raises(ParsimonError, match="'b' is not numeric: line 300002 holds 'off'"):
        read("a,b\n" + "1,2.5\n" * 300_000 + "1,off\n3,4\n")


def test_for_predictions_an_empty_row_is_a_row_and_other_columns_are_not_read():
    needed = {"a": "number", "code": "indicator"}
    table = read("CODE,x,a\n01,1,1\n,,\n\n02,oops,2\nNA,NA,NA\n,,\n", needed=needed)
    assert cells(table) == {"a": [1, None, 2, None], "code": ["01", None, "02", None]}
    assert cells(read("a\n1\n\n2\n", needed={"a": "number"})) == {"a": [1, None, 2]}
    with pytest.raises(ParsimonError, match="line 2 holds 'oops'"):
        read("a,b\noops,1\n", needed={"a": "number"})


@given(
    st.lists(st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3), min_size=1, max_size=6),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "Größe\n", "A title\n\n"]),
)
def test_any_numbers_survive_any_dialect(rows, marks, encoding, line_end, title):
    frame = pd.DataFrame([*rows, [0.25, 0.5, 0.75]], columns=["é", "b", "c"])
    text = title + frame.to_csv(sep=marks[0], decimal=marks[1], index=False, lineterminator="\n")
    table = read(text.replace("\n", line_end).encode(encoding))
    assert list(table) == list(frame)
    np.testing.assert_allclose(table, frame, rtol=1e-14, atol=1e-300)


@given(
    st.lists(
        st.sampled_from([*'a1,,;\t"\n\n\r .-%/:\0é', "NA", "2024-01-01", "Total"]), max_size=40
    )
)
def test_any_text_gives_a_table_or_a_clear_error(pieces):
    try:
        table = read("".join(pieces))
    except ParsimonError as error:
        assert "\n" not in str(error)  # noqa: PT017
    else:
        assert len(table)


RNG = np.random.default_rng(0)
MEASURED = pd.DataFrame({"x": RNG.normal(20, 3, 40), "y": RNG.normal(size=40)})


def test_ids_empty_columns_and_rows_with_no_target_are_left_out_and_counted():
    table = MEASURED.assign(
        n=RNG.permutation(40) + 1,
        PatientID=RNG.integers(0, 10**6, 40),
        name=[f"sample {i}" for i in range(40)],
        unused=np.nan,
        hour=range(40),
        acid=RNG.integers(0, 10**3, 40),
    )
    table.loc[:2, "y"] = table.loc[[2, 5], "x"] = np.nan
    found = samples(read(table.to_csv()), "Y")
    assert (list(found.X), len(found.y)) == (["x", "hour", "acid"], 37)
    assert found.notes[1:] == [
        "Left out 'Unnamed: 0': without a name (--use keeps it)",
        "Left out 'n', 'PatientID', 'name': a row number, ID or name (--use keeps it)",
        "Left out 'unused': empty",
        "Left out 3 rows with no 'y'",
        "Filled 1 missing cell from the training rows: 1 in 'x'",
    ]
    assert list(samples(table, "y", use="n,name").X) == ["x", "n", "name", "hour", "acid"]


@pytest.mark.parametrize(("code", "rows"), [(-200, 2), (-9999, 1), (999, 5), (-1, 20), (500, 3)])
def test_a_code_for_missing_is_named_until_the_user_decides(code, rows):
    table = MEASURED.copy()
    table.loc[4 : 3 + rows, "x"] = code
    text = table.to_csv(index=False)
    with pytest.raises(ParsimonError, match=f"first in line 6.*--na {code} .*--real {code} "):
        samples(read(text), "y")
    assert samples(read(text, na=code), "y").X["x"].isna().sum() == rows
    assert (samples(read(text), "y", real=f"x={code}").X["x"] == code).sum() == rows


@pytest.mark.parametrize(
    "values", [[0] * 5 + list(range(900, 935)), [1, 10, 100, 1000] * 10, [-1, 0, 1, 1] * 10]
)
def test_zeros_and_the_levels_of_an_experiment_are_no_codes(values):
    assert samples(MEASURED.assign(x=values), "y").X["x"].tolist() == values


def test_the_latest_rows_are_held_out_and_no_time_or_group_is_cut():
    days = pd.to_datetime(RNG.permutation(np.repeat(np.arange(10), 4)), unit="D")
    table = MEASURED.assign(day=days, batch=np.arange(40) % 10)
    for roles, column in [({"split": "time"}, "day"), ({"group": "batch"}, "batch")]:
        job = Job.of(samples(table, "y", **roles), model=None)
        rows = job.hold_out(0.2, seed=0)[0].index, job.data.X.index
        test, trained = (table[column][part] for part in rows)
        assert (len(test), len(trained), set(test) & set(trained)) == (8, 32, set())
        assert trained.max() < test.min() if column == "day" else "batch" not in job.data.X
