"""A table gives the same fit however it was saved, or an error that names the cell."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import glmsym
from glmsym import GlmsymError
from glmsym.cli import main

pd = pytest.importorskip("pandas")
pytest.importorskip("formulaic")

CLEAN = Path(__file__).with_name("policies.csv").read_text()
FORMULA = "claims ~ region + age + exposure"
DECIMAL_COMMAS = CLEAN.replace(",", ";").replace(".", ",")


def fit(data, formula=FORMULA, **options):
    return glmsym.fit(formula, data, "poisson", **options)


def saved(folder, text, encoding="utf-8"):
    path = folder / "table.csv"
    path.write_bytes(text.encode(encoding))
    return path


def with_cell(row, column, text):
    lines = [line.split(",") for line in CLEAN.splitlines()]
    lines[row - 1][lines[0].index(column)] = text
    return "\n".join(map(",".join, lines))


def with_header(change):
    header, rest = CLEAN.split("\n", 1)
    return change(header) + "\n" + rest


SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "commas in a header of semicolons": DECIMAL_COMMAS.replace("cost", "cost, net, EUR"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": " " + CLEAN.replace(",,", ",NA,").replace(",", "   ").replace("\n", "\n "),
    "decimal commas": DECIMAL_COMMAS,
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "byte-order mark": "\ufeff" + CLEAN,
    "line ends": CLEAN.replace("\n", "\r\n"),
    "title": "Claims by region and age, with exposure\n\n" + CLEAN,
    "title above decimal commas": "Export, 2024;;;\nsep=;\n" + DECIMAL_COMMAS,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,,,,,\n  \n", 3),
    "padded header": with_header(lambda header: header.replace(",", " , ")),
    "capital header": with_header(str.upper),
    "padded cells": CLEAN.replace(",", ", "),
    "a separator after each row": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "a line break in a cell": with_cell(9, "agent", '"two, or\nthree lines"'),
    "stand-ins": CLEAN.replace(",,", ",n/a,"),
}


@pytest.mark.parametrize("name", SAME)
def test_as_people_save_it(name, policies, tmp_path):
    result = fit(saved(tmp_path, SAME[name]))
    pd.testing.assert_series_equal(result.coef, fit(policies).coef)
    assert result.dropped == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, tmp_path):
    result = fit(saved(tmp_path, CLEAN.replace("south", "são paulo"), encoding))
    assert "region[T.são paulo]" in result.coef


@pytest.mark.parametrize(
    ("encoding", "label"),
    [
        *(("cp1252", label) for label in ("Genève", "España", "Tromsø", "Cantù", "Maranhão", "Isère", "Zürich")),
        ("cp1251", "Москва и область"),
        ("gbk", "北京市海淀区"),
        ("utf-16-le", "Łódź"),
    ],
)
def test_a_short_table_keeps_its_spelling(encoding, label, tmp_path):
    path = saved(tmp_path, f"y,g\n1,{label}\n2,north\n4,{label}\n3,north\n", encoding)
    assert f"g[{label}]" in fit(path, "y ~ 0 + g").coef


def test_a_given_encoding_serves_the_fit_and_its_predictions(tmp_path):
    path = saved(tmp_path, "y,g\n1,Łódź\n2,Plzeň\n5,Łódź\n", "cp1250")
    result = fit(path, "y ~ g", encoding="cp1250")
    assert "g[T.Łódź]" in result.coef
    np.testing.assert_allclose(result.predict(path), [3, 2, 3])
    for encoding, message in (("utf-8", "not utf-8 text: byte 7"), ("polish", "unknown encoding")):
        with pytest.raises(GlmsymError, match=message):
            fit(path, "y ~ g", encoding=encoding)


def test_row_names_as_r_writes_them(tmp_path):
    path = saved(tmp_path, '"y" "g"\n"1" 1 "a"\n"2" 3 "a"\n"3" 8 "b"\n')
    np.testing.assert_allclose(fit(path, "y ~ .").fitted, [2, 2, 8])


def test_excel_with_a_title_and_a_sheet_of_notes(policies, tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"notes": ["Claims are counts"]}).to_excel(book, sheet_name="About")
        policies.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
        book.sheets["Data"]["A1"] = "Claims"
    pd.testing.assert_series_equal(fit(tmp_path / "book.xlsx").coef, fit(policies).coef)


def test_parquet_and_polars(policies, tmp_path):
    polars, expected = pytest.importorskip("polars"), fit(policies).coef
    policies.to_parquet(path := tmp_path / "table.parquet")
    frame = polars.read_parquet(path).with_columns(polars.col("region").cast(polars.Categorical))
    for data in (path, frame, frame.lazy(), policies.convert_dtypes(), policies.to_dict("list")):
        pd.testing.assert_series_equal(fit(data).coef, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_cell(9, "age", "4O"), "column 'age', row 9: '4O' is not a number"),
        ("Title\n\n" + with_cell(9, "age", "?").replace("\n", "\n \n", 1), "column 'age', row 12: '?'"),
        (with_cell(9, "exposure", '"1,5"'), "column 'exposure', row 9: '1,5'"),
        (with_cell(9, "exposure", '"1,500"'), "row 9: '1,500' can be read in two ways"),
        (with_cell(9, "exposure", "1,5"), "has 13 cells, but the header in row 1 has 12"),
        (with_cell(9, "lapsed", '"yes'), "line 9 of"),
        ("claims;region;age;exposure\n1;a;3;1.250\n2;b;4;900\n", "'1.250' can be read in two ways"),
        (with_cell(9, "region", "North"), "has both 'north' and 'North'"),
        (with_cell(9, "claims", "-1"), "row 9: claims is -1"),
        (with_cell(9, "age", "inf"), "age is inf in row 9"),
        (re.sub(r"(\d\.\d+)", r"$\1", CLEAN), "column 'exposure', row 2: '$"),
        (re.sub(r"(\d\.\d+)", r"\1 yr", CLEAN), "yr' is not a number"),
        (CLEAN + "Total,,2700,100,,,,,200,,,\n", "is a row of totals"),
        (with_header(lambda header: header.replace("year", "age")), "2 columns are named 'age'"),
        (with_header(lambda header: header.replace("age,", "agee,")), "no column 'age'; did you mean agee?"),
        (CLEAN.split("\n")[0], "has no rows"),
        ("", "is empty"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named(text, message, tmp_path):
    with pytest.raises(GlmsymError, match=re.escape(message)):
        fit(saved(tmp_path, text))


def test_a_doubtful_comma_is_settled_by_the_option(tmp_path):
    path = saved(tmp_path, "y;x\n1;1,250\n3;2,500\n2;3,750\n7;5,000\n")
    with pytest.raises(GlmsymError, match="two ways"):
        fit(path, "y ~ x")
    assert fit(path, "y ~ x", decimal=",").coef["x"] == pytest.approx(1000 * fit(path, "y ~ x", decimal=".").coef["x"])


def test_text_in_a_dataframe(policies):
    commas = policies.assign(exposure=policies["exposure"].astype(str).str.replace(".", ","))
    pd.testing.assert_series_equal(fit(commas).coef, fit(policies).coef)
    stray = policies.astype({"age": object})
    stray.loc[7, "age"] = "old"
    with pytest.raises(GlmsymError, match="column 'age', row 7: 'old'"):
        fit(stray)


def test_numbers_and_dates_are_factors_only_when_asked(tmp_path):
    path = saved(
        tmp_path,
        "y,kids,day\n" + "".join(f"{n + 1},{k},2024-01-0{n % 3 + 1}\n" for n, k in enumerate(["0", "1", "2+"] * 3)),
    )
    for name, message in (("kids", r"write C\(kids\)"), ("day", "holds dates")):
        with pytest.raises(GlmsymError, match=message):
            fit(path, f"y ~ {name}")
        assert len(fit(path, f"y ~ C({name})").coef) == 3


def test_bands_that_begin_with_a_number_are_labels(tmp_path):
    path = saved(tmp_path, "y,kids\n" + "".join(f"{n},{k}\n" for n, k in enumerate(["0"] * 6 + ["1-2", "3+"], 1)))
    assert list(fit(path, "y ~ kids").coef.index[1:]) == ["kids[T.1-2]", "kids[T.3+]"]


def test_merged_cells_hold_their_value_in_each_row(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [("g", "y"), ("a", 1), (None, 3), ("b", 4), (None, 12)]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("A4:A5")
    book.save(tmp_path / "book.xlsx")
    np.testing.assert_allclose(fit(tmp_path / "book.xlsx", "y ~ g").fitted, [2, 2, 8, 8])


def test_nothing_in_a_file_is_evaluated(tmp_path):
    code = f"__import__('os').mkdir('{tmp_path}/ran')"
    path = saved(tmp_path, f"y,{code},x`+{code}+`,g\n1,2,0,a\n3,1,1,{code}\n2,7,5,a\n5,3,2,{code}\n4,4,4,a\n")
    assert len(fit(path, "y ~ .").coef) == 4
    assert not (tmp_path / "ran").exists()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=2, max_size=6), st.sampled_from([",.", ".,", " ,", "\xa0,", "'."])
)
def test_grouped_numbers_read_back(cents, marks):
    from glmsym.fitting.cells import to_numbers

    written = [f"{number / 100:,.2f}".translate(str.maketrans(",.", marks)) for number in cents]
    np.testing.assert_array_equal(to_numbers(pd.Series(written), None), np.array(cents) / 100)


def test_compressed_text_is_read_within_the_limit(tmp_path, monkeypatch):
    path, packed = tmp_path / "table.csv.gz", gzip.compress(DECIMAL_COMMAS.encode())
    path.write_bytes(packed)
    np.testing.assert_array_equal(fit(path).coef, fit(saved(tmp_path, CLEAN)).coef)
    path.write_bytes(packed[:-40])
    with pytest.raises(GlmsymError, match="cannot unpack"):
        fit(path)
    path.write_bytes(packed)
    monkeypatch.setattr("glmsym.fitting.files.MAX_TEXT_BYTES", len(packed) + 1)
    with pytest.raises(GlmsymError, match="unpacks to more than the limit"):
        fit(path)


def test_a_format_that_is_not_read_says_which_are():
    with pytest.raises(GlmsymError, match="save it as CSV, Excel or Parquet"):
        fit("survey.dta")


def test_labels_that_the_output_cannot_encode_are_escaped(tmp_path):
    path = saved(tmp_path, CLEAN.replace("south", "南"))
    result = CliRunner(charset="cp1252").invoke(main, ["fit", str(path), FORMULA])
    assert (result.exit_code, r"region[T.\u5357]" in result.output) == (0, True)
