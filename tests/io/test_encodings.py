"""Text is read as it was written, or refused."""

import pytest

import panelsmith as ps


def table(classes):
    rows = (f"s{k},{classes[k % len(classes)]},{k / 7:.3f},{k % 5}.5\n" for k in range(40))
    return "id,class,a,b\n" + "".join(rows)


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [("gbk", ["肝癌", "肺癌", "胃癌", "正常"]), ("cp1251", ["опухоль", "норма", "киста", "полип"])],
)
def test_an_unknown_encoding_is_refused(tmp_path, encoding, classes):
    path = tmp_path / "table.csv"
    path.write_bytes(table(classes).encode(encoding))
    with pytest.raises(ps.InputError, match=r"table\.csv is not text in UTF-8.*Save it as"):
        ps.read(path)
    path.write_bytes(table(classes).encode("utf-16"))
    assert set(ps.read(path).samples["class"]) == set(classes)


@pytest.mark.parametrize("stray", [b"\x81\x9d", b"\x8d"])
def test_stray_bytes_in_a_series_title_change_no_other_text(tmp_path, stray):
    lines = [
        b'!Series_title\t"Dose' + stray + b' response"',
        b'!Sample_geo_accession\t"GSM1"\t"GSM2"',
        b'!Sample_characteristics_ch1\t"dose: 5 \xb5M"\t"dose: 9 \xb5M"',
        b"!series_matrix_table_begin",
        b'"ID_REF"\t"GSM1"\t"GSM2"',
        *(b'"cg%08d"\t0.25\t0.75' % k for k in range(20)),
        b"!series_matrix_table_end\n",
    ]
    path = tmp_path / "series_matrix.txt"
    path.write_bytes(b"\n".join(lines))
    assert list(ps.read(path).samples["dose"]) == ["5 µM", "9 µM"]
