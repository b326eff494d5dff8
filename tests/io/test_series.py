import numpy as np
import pytest
from numpy.testing import assert_array_equal

from panelsmith.errors import InputError
from panelsmith.io import read
from panelsmith.io.tables import read_table

METADATA = (
    b'!Series_title\t"Caf\xe9 \x81 study\rof 5" tumours"\n'
    b'!Series_supplementary_file\t"ftp://example.org/suppl/GSE1_counts.txt.gz"\n\n'
    b'!Sample_geo_accession\t"GSM1"\t"GSM2"\n'
    b'!Sample_status\t"Public"\t"Public"\n'
    b'!Sample_source_name_ch1\t"Tumor"\t"Normal"\n'
    b'!Sample_characteristics_ch1\t"age: 61"\t"status: time: late"\n'
    b'!Sample_characteristics_ch1\t"drug: a"\t"Age: 45"\n'
    b'!Sample_characteristics_ch1\t"drug: b"\t"no key"\n'
    b'!Sample_description\t"first"\t"first"\n'
    b'!Sample_description\t"lib_A"\t"lib_B"\n'
    b'!series_matrix_table_begin\n"ID_REF"\t"GSM2"\t"GSM1"\n'
)
ROWS = b'"cg00000001"\t0.25\tNull\n"cg00000002"\t\t0.5\n"cg00000003"\t1\t0\n'
END = b"!series_matrix_table_end\n"


@pytest.mark.parametrize("separator", [b"\t", b","])
def test_characteristics_are_split_cell_by_cell_and_joined_by_accession(write, separator):
    cohort = read(write("s.txt.gz", (METADATA + ROWS + END).replace(b"\t", separator)))
    assert_array_equal(cohort.values, [[0.25, np.nan], [np.nan, 0.5], [1, 0]])
    first, second = (cohort.samples.loc[name].dropna().to_dict() for name in ("GSM1", "GSM2"))
    assert first.items() >= {"source_name": "Tumor", "age": "61", "drug_2": "b"}.items()
    assert second.items() >= {"age": "45", "status": "time: late"}.items()
    assert second["characteristics"] == "no key"


@pytest.mark.parametrize(
    "content", [METADATA[:150], METADATA, METADATA + ROWS, METADATA + ROWS[:45]]
)
@pytest.mark.parametrize("reader", [read, read_table])
def test_a_series_without_its_end_marker_is_a_cut_download(write, content, reader):
    with pytest.raises(InputError, match="cut short"):
        reader(write("s.txt", content))


def test_an_empty_table_names_the_supplementary_files_and_serves_as_their_sheet(write):
    series = write("s.txt", METADATA + END)
    with pytest.raises(InputError, match=r"empty table.*GSE1_counts\.txt\.gz"):
        read(series)
    counts = write("c.tsv", "pos\tgene\tlib_B\tlib_A\nchr1_1_90\tA\t1\t2\nchr1_99_150\tB\t3\t4\n")
    cohort = read(counts, samples=series)
    assert cohort.samples["source_name"].to_dict() == {"lib_B": "Normal", "lib_A": "Tumor"}
    assert cohort.features["gene"].to_dict() == {"chr1_1_90": "A", "chr1_99_150": "B"}


def test_a_series_of_two_platforms_keeps_shared_probes_and_names_the_batch(write):
    platforms = b'!Sample_platform_id\t"GPL13534"\t"GPL21145"\n'
    cohort = read(write("s.txt", platforms + METADATA + ROWS + END))
    assert list(cohort.features.index) == ["cg00000003"]
    assert "--batch platform_id" in cohort.notices[0].message


@pytest.mark.parametrize(
    "line", [b'_ch1\t"Tu\tmor"\t"Normal"', b'_ch1\t"Tu\tmor"\t""', b'_ch1\t\t"Tumor"\t""']
)
def test_a_stray_tab_in_the_metadata_cannot_shift_labels(write, line):
    metadata = METADATA.replace(b'_ch1\t"Tumor"\t"Normal"', line)
    with pytest.raises(InputError, match="source_name_ch1 has 3 cells for 2"):
        read(write("s.txt", metadata + ROWS + END))
