import struct
import zlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import panelsmith as ps
from panelsmith.errors import InputError
from panelsmith.io.images import files
from panelsmith.io.images.files import open_image, open_mask

RAMP = np.tile(np.linspace(0, 255, 32).round().astype(np.uint8), (24, 1))


def save(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(RAMP).save(folder / name)
    return folder


def save_dicom(path, values, kind="MONOCHROME2", **tags):
    pydicom = pytest.importorskip("pydicom", reason="needs the extra 'vision'")
    record = pydicom.Dataset()
    record.SOPClassUID = pydicom.uid.UltrasoundImageStorage
    record.set_pixel_data(values, kind, 8 * values.itemsize)
    record.update(tags)
    record.save_as(path, enforce_file_format=True)
    return path


def test_folders_are_classes_and_masks_are_never_samples(tmp_path):
    masks = ["a/x_mask.png", "a/x_mask_1.png", "b/y_tumor.png", "b/y_other1.png", "masks/z.png"]
    cohort = ps.read(save(tmp_path, "a/x.png", "b/y.JPG", "b/z.tif", "b/gone_mask.png", *masks))
    assert cohort.assay == "images"
    assert cohort.samples["class"].to_dict() == {"x": "a", "y": "b", "z": "b"}
    assert [len(cohort.images[name].masks) for name in "xyz"] == [2, 2, 1]
    assert [notice.code for notice in cohort.notices] == ["unmatched-masks"]


def test_one_name_in_two_classes_is_two_patients(tmp_path):
    cohort = ps.read(save(tmp_path, "a/1.png", "b/1.png", "b/1_mask.png"))
    assert list(cohort.samples.index) == ["a/1", "b/1"]
    assert "patient" not in cohort.samples
    assert [len(image.masks) for image in cohort.images.values()] == [0, 1]


@pytest.mark.parametrize("suffix", ["", ".png"])
def test_a_sheet_joins_by_file_name_in_any_order(tmp_path, suffix):
    sheet = pd.DataFrame({"file": [f"q{suffix}", f"p{suffix}"], "finding": ["cyst", "cancer"]})
    cohort = ps.read(save(tmp_path, "p.png", "q.png", "r.png"), samples=sheet)
    assert cohort.samples["finding"].to_dict() == {"p": "cancer", "q": "cyst"}
    assert [each.sample for each in cohort.excluded] == ["r"]


def test_pooled_studies_keep_each_image_with_its_sample(tmp_path):
    cohort = ps.read([save(tmp_path / name, "a/x.png") for name in ("north", "south")])
    assert cohort.images["x@south"].path == tmp_path / "south/a/x.png"


@pytest.mark.parametrize(
    ("name", "image"),
    [
        *((f"{m}.png", Image.fromarray(RAMP).convert(m)) for m in ("RGB", "RGBA", "LA", "P")),
        ("deep.png", Image.fromarray(RAMP.astype(np.uint16) * 16)),
        ("float.tiff", Image.fromarray(RAMP / np.float32(255))),
        ("cmyk.tif", Image.fromarray(RAMP).convert("CMYK")),
    ],
)
def test_every_mode_gives_the_same_grey(tmp_path, name, image):
    image.save(tmp_path / name)
    np.testing.assert_array_equal(open_image(tmp_path / name), RAMP)


def test_masks_of_one_bit_and_of_ones_are_united(tmp_path):
    Image.fromarray(RAMP < 50).save(tmp_path / "a.png")
    Image.fromarray((RAMP > 200).astype(np.uint8)).save(tmp_path / "b.png")
    mask = open_mask([tmp_path / "a.png", tmp_path / "b.png"], (32, 24))
    np.testing.assert_array_equal(np.asarray(mask) > 0, (RAMP < 50) | (RAMP > 200))


def test_dicom_is_read_without_a_suffix_with_its_polarity_and_patient(tmp_path):
    save_dicom(tmp_path / "IM1", RAMP, PatientID="P7")
    save_dicom(tmp_path / "IM2.dcm", (255 - RAMP).astype(np.uint16) * 4, "MONOCHROME1")
    save_dicom(tmp_path / "1.2.3", np.dstack([RAMP] * 3), "RGB")
    cohort = ps.read(tmp_path)
    assert cohort.samples["patient"].dropna().to_dict() == {"IM1": "P7"}
    assert list(cohort.images) == ["1.2.3", "IM1", "IM2"]
    for image in cohort.images.values():
        np.testing.assert_array_equal(open_image(image.path), RAMP)


def test_dicom_clips_and_a_missing_extra_are_explained(tmp_path, monkeypatch):
    path = save_dicom(tmp_path / "clip.dcm", np.stack([RAMP] * 3))
    with pytest.raises(InputError, match=r"clip\.dcm holds 3 frames"):
        ps.read(path)
    monkeypatch.setattr(files, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"clip\.dcm.*\.\[vision\]"):
        ps.read(path)


@pytest.mark.parametrize("kept", [0, 20, 60])
def test_an_unreadable_image_is_named(tmp_path, kept):
    path = save(tmp_path, "a/good.png", "a/cut.png") / "a/cut.png"
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"cut\.png cannot be read"):
        ps.read(tmp_path)


def test_an_empty_class_is_named(tmp_path):
    with pytest.raises(InputError, match=r"class folder .*malignant holds no"):
        ps.read(save(tmp_path, "benign/x.png", "malignant/y_mask.png"))


@pytest.mark.parametrize("side", [10_000, 60_000])
def test_a_decompression_bomb_is_refused_from_its_header(tmp_path, side):
    path = save(tmp_path, "bomb.png") / "bomb.png"
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(InputError, match=r"bomb\.png would expand"):
        ps.read(tmp_path)


def test_jpeg_lossless_dicom_is_decoded_exactly(tmp_path):
    gdcm = pytest.importorskip("gdcm", reason="needs the extra 'vision'")
    reader = gdcm.ImageReader()
    reader.SetFileName(str(save_dicom(tmp_path / "plain.dcm", RAMP)))
    assert reader.Read()
    change = gdcm.ImageChangeTransferSyntax()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer = gdcm.ImageWriter()
    writer.SetFileName(str(tmp_path / "packed.dcm"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    assert b"1.2.840.10008.1.2.4.70" in (tmp_path / "packed.dcm").read_bytes()
    np.testing.assert_array_equal(open_image(tmp_path / "packed.dcm"), RAMP)


@pytest.mark.parametrize(("orientation", "quarter_turns"), [(3, 2), (6, -1), (8, 1)])
def test_an_uncompressed_tiff_is_turned_upright(tmp_path, orientation, quarter_turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RAMP).save(tmp_path / "turned.tif", exif=exif)
    upright = np.rot90(RAMP, quarter_turns)
    np.testing.assert_array_equal(open_image(tmp_path / "turned.tif"), upright)
