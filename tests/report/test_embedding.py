import base64
import io
import zipfile
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image

from simlib.report.embedding import downloads, fair_share, picture


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(1)
    for rows in (2, 500, 5_000):
        lines = ['"é #1, 50%",y', *(f"{x},{y}" for x, y in rng.random((rows, 2)))]
        (tmp_path / f"{rows}.csv").write_bytes("\n".join(lines).encode())
    return [(str(rows), tmp_path / f"{rows}.csv") for rows in (5_000, 2, 500)]


@pytest.mark.parametrize(
    ("budget", "names"),
    [
        (300_000, ["5000.csv", "2.csv", "500.csv"]),
        (160_000, ["5000.zip", "2.csv", "500.csv"]),
        (15_000, [None, "2.csv", "500.zip"]),
    ],
)
def test_downloads_keep_their_bytes_within_the_budget(files, budget, names):
    found = downloads(files, budget)
    assert [one and one.name for one in found] == names
    assert sum(len(one.address) for one in found if one) <= budget
    for (name, path), one in zip(files, found, strict=True):
        if one:
            with urlopen(one.address) as address:
                content = address.read()
            if one.name.endswith(".zip"):
                content = zipfile.ZipFile(io.BytesIO(content)).read(f"{name}.csv")
            assert content == path.read_bytes()


def test_a_picture_is_untouched_if_it_fits_and_shrunk_if_not(folder):
    path = folder / "sine" / "figures" / "fits.png"
    size = path.stat().st_size
    whole, shrunk = picture(path, 2 * size), picture(path, size)
    assert base64.b64decode(whole.source.partition(",")[2]) == path.read_bytes()
    assert len(shrunk.source) <= size
    image = Image.open(io.BytesIO(base64.b64decode(shrunk.source.partition(",")[2])))
    assert image.width / image.height == pytest.approx(whole.width / whole.height, rel=0.01)


def test_small_items_leave_their_share_to_large_ones():
    assert fair_share([10, 100, 100], 110) == 50
    assert fair_share([10, 20], 100) >= 20
