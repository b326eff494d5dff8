import numpy as np
import openpyxl
import pandas as pd
import pytest

from panelsmith.cohort import Exclusion
from panelsmith.errors import InputError
from panelsmith.io import read
from panelsmith.io.tables import read_table
from panelsmith.io.writing import write_table


def labels(cohort):
    return cohort.samples["status"].dropna().to_dict()


def test_a_sheet_in_another_order_joins_by_id_and_lists_both_sides(betas, write):
    sheet = write("s.csv", "status,name\nNormal,C\nTumor,Z\nTumor,A\n")
    cohort = read(betas("A", "B", "C"), samples=sheet)
    assert labels(cohort) == {"A": "Tumor", "C": "Normal"}
    assert cohort.values[0] == pytest.approx([0.01, 0.03])
    assert cohort.excluded == (Exclusion("B", "not in the sample sheet"),)
    (notice,) = cohort.notices
    assert "not in s.csv: 'B'" in notice.message
    assert "match no sample: 'Z'" in notice.message
    assert [source.name for source in cohort.sources] == ["beta.tsv", "s.csv"]


def test_ids_that_do_not_match_are_shown_from_both_files(betas, write):
    with pytest.raises(InputError, match=r"data has 'A', 'B'; the sheet has 'x', 'y'"):
        read(betas("A", "B"), samples=write("s.csv", "id,status\nx,T\ny,N\n"))


@pytest.mark.parametrize(
    ("columns", "ids"),
    [
        (["X1.a", "X2.b"], ["1-a", "2-b"]),
        (["007", "012"], ["7", "12.0"]),
        (["s1", "s2"], [" S1", "S2\u00a0"]),
        (["GSM11_tumour", "GSM12_normal"], ["GSM11", "GSM12"]),
    ],
)
def test_ids_match_through_what_r_and_excel_do_to_them(betas, columns, ids):
    sheet = pd.DataFrame({"id": ids[::-1], "status": ["N", "T"]})
    assert labels(read(betas(*columns), samples=sheet)) == dict(zip(columns, "TN", strict=True))


def test_a_loose_spelling_never_takes_the_row_of_another_sample(betas):
    sheet = pd.DataFrame({"id": ["a-1", "b"], "status": ["T", "N"]})
    assert labels(read(betas("a-1", "a_1", "b"), samples=sheet)) == {"a-1": "T", "b": "N"}


def test_the_dot_that_r_puts_for_a_closing_bracket_is_part_of_an_id(betas):
    sheet = pd.DataFrame({"id": ["a(pre)", "a(post)"], "status": ["T", "N"]})
    assert labels(read(betas("a.post.", "a.pre."), samples=sheet)) == {
        "a.pre.": "T",
        "a.post.": "N",
    }


def test_an_illumina_sheet_joins_by_chip_and_position(betas, write):
    text = (
        "[Header],,,\nDate,1-Jan-20,,\n[Data],,,\nSample_Name,status,Sentrix_ID,Sentrix_Position\n"
        "a,T,200000000001,R02C01\nb,N,200000000001,R01C01\n"
    )
    cohort = read(
        betas("X200000000001_R01C01", "X200000000001_R02C01"), samples=write("s.csv", text)
    )
    assert list(cohort.samples["status"]) == ["N", "T"]


def test_two_columns_that_both_name_the_samples_need_id(betas, write):
    data, sheet = betas("A", "B"), write("s.csv", "left,right,status\nA,B,T\nB,A,N\n")
    with pytest.raises(InputError, match="choose one with --id"):
        read(data, samples=sheet)
    assert labels(read(data, samples=sheet, id="Right")) == {"A": "N", "B": "T"}
    with pytest.raises(InputError, match="--id names an unknown column"):
        read(data, samples=sheet, id="middle")


def test_repeated_rows_that_disagree_give_no_label(betas, write):
    sheet = write("s.csv", "id,status,age\nA,Tumor,50\nA,Normal,50\nB,Normal,60\nB,normal,\n")
    cohort = read(betas("A", "B"), samples=sheet)
    assert labels(cohort) == {"B": "normal"}
    assert list(cohort.samples["age"]) == ["50", "60"]
    assert cohort.notices[0].code == "conflicting-rows"


def test_later_sheets_add_columns_and_fill_gaps(betas):
    first = pd.DataFrame({"id": ["A", "B"], "status": ["T", None]})
    second = pd.DataFrame({"Status": ["N", "N"], "age": [61.0, 45.5]}, ["B", "C"])
    cohort = read(betas("A", "B", "C"), samples=[first, second])
    assert labels(cohort) == {"A": "T", "B": "N", "C": "N"}
    assert list(cohort.samples["age"].dropna()) == ["61", "45.5"]


def test_spellings_are_unified_and_missing_tokens_blanked(betas, write):
    cells = ["Tumor", " tumor ", "Tumor.", "?", "#N/A", "[Not Available]", "'--"]
    text = "id;status\n" + "".join(f"S{i};{cell}\n" for i, cell in enumerate(cells))
    cohort = read(betas(*(f"S{i}" for i in range(7))), samples=write("s.csv", text))
    assert labels(cohort) == dict.fromkeys(["S0", "S1", "S2"], "Tumor")


@pytest.mark.parametrize(
    "text",
    [
        "Patients, 2024\n\nid;age\nA;61,5\n\nB;45\n",
        "Patients, 2024\nid,age\nA,61.5\nB,45\n",
        "#Patient\tAge\n#Who\tYears\n#STRING\tNUMBER\n#1\t1\nid\tage\nA\t61.5\nB\t45\n",
        "id\tage\nuuid\tyears\nCDE_ID:\tCDE_ID:2\nA\t61.5\nB\t45\n",
        'id, age\n"A", "61.5"\nid, age\n"B", "45"\n',
    ],
)
def test_the_header_is_found_among_titles_and_extra_header_rows(write, text):
    assert read_table(write("s.txt", text)).to_dict("list") == {
        "id": ["A", "B"],
        "age": ["61.5", "45"],
    }


def test_semicolons_inside_the_cells_of_a_csv_do_not_separate(write):
    table = read_table(write("s.csv", "id,genes\nA,x;y\nB,x;z\nC,y;z\n"))
    assert list(table["genes"]) == ["x;y", "x;z", "y;z"]


def test_an_unclosed_quote_cannot_swallow_rows(write):
    with pytest.raises(InputError, match="from line 3"):
        read_table(write("s.csv", 'id,status\nA,T\nB,"N\nC,T\nD,N\n'))


def test_a_workbook_gives_its_first_table_or_the_sheet_named(betas, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for name, status in [("Old", "x"), ("New labels", "y")]:
        sheet = book.create_sheet(name)
        for row in (["id", "status"], [1, status], [2, None]):
            sheet.append(row)
    sheet.merge_cells("B2:B3")
    book.save(path := tmp_path / "s.xlsx")
    assert labels(read(betas("1", "2"), samples=path)) == {"1": "x"}
    assert labels(read(betas("1", "2"), samples=path, sheet="new_labels")) == {"1": "y", "2": "y"}
    with pytest.raises(InputError, match="'Old', 'New labels'"):
        read_table(path, sheet="Other")


def test_columns_name_a_headerless_sheet(betas, write):
    cohort = read(betas("A", "B"), samples=write("s.csv", "A,T\nB,N\n"), columns="id,status")
    assert labels(cohort) == {"A": "T", "B": "N"}


def test_written_text_cannot_become_a_formula_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", "@x", "-a", "a\tb", "a\nb", "-1.5", "-"]
    write_table(pd.DataFrame({"=name": names, "effect": -0.5}), path := tmp_path / "t.tsv")
    assert path.read_text().startswith(
        '\'=name\teffect\n"\'=1+1"\t-0.5\n"\'@x"\t-0.5\n"\'-a"\t-0.5\n"a\tb"'
    )
    assert path.read_text().endswith('\n"-1.5"\t-0.5\n"-"\t-0.5\n')
    assert list(read_table(path)["=name"]) == names


def test_a_plain_table_is_written_without_quotes_and_loses_no_digit(tmp_path):
    table = {"name": ["=a b", None], "p": [1e-300 / 3, np.nan], "ok": [True, False], "n": [1, 2]}
    write_table(pd.DataFrame(table, index=[7, 7]), path := tmp_path / "t.tsv")
    assert path.read_text() == f"name\tp\tok\tn\n'=a b\t{1e-300 / 3!r}\tTrue\t1\n\t\tFalse\t2\n"


def test_headings_that_span_columns_are_not_the_header(write, betas):
    sheet = write("s.csv", "Details,,Values\nfile,status,age\nA,Tumor,61\nB,Normal,45\n")
    cohort = read(betas("A", "B"), samples=sheet)
    assert cohort.samples["age"].to_dict() == {"A": "61", "B": "45"}
    assert not cohort.notices
