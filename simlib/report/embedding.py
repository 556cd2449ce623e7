"""Files as text that a page can hold. The same input always gives the same bytes."""

import base64
import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from PIL import Image

_UNSAFE = re.compile(rb"[^\w.,:=+()-]+")


@dataclass(frozen=True)
class Picture:
    source: str
    width: int
    height: int


@dataclass(frozen=True)
class Download:
    name: str
    address: str


def packed(content: bytes) -> str:
    """Deflated, in base 64. `unpack` in unpack.js undoes it."""
    return base64.b64encode(zlib.compress(content)).decode()


def picture(path: Path, most: int) -> Picture:
    """The image in at most `most` characters if it can be: as it is, or as a smaller WebP."""
    content, kind = path.read_bytes(), "png"
    with Image.open(io.BytesIO(content)) as image:
        for width, quality in ((1400, 80), (1200, 60), (900, 45)):
            if len(content) * 4 / 3 <= most:
                break
            smaller, buffer = image.convert("RGB"), io.BytesIO()
            smaller.thumbnail((width, 16_000), Image.Resampling.BICUBIC)
            smaller.save(buffer, "WEBP", quality=quality, method=2)
            if buffer.tell() < len(content):
                content, kind = buffer.getvalue(), "webp"
        return Picture(_address(f"image/{kind}", content), *image.size)


def downloads(files: list[tuple[str, Path]], budget: int) -> list[Download | None]:
    """Named CSV files in `budget` characters. The largest are zipped, or at worst left out."""
    chosen: dict[int, Download] = {}
    smallest_first = sorted(range(len(files)), key=lambda index: files[index][1].stat().st_size)
    # First get in as many as possible, zipped. Then unzip as many as the room left allows.
    for form in (_zipped, _plain):
        for index in smallest_first:
            name, path = files[index]
            trial = chosen | {index: form(name, path.read_bytes())}
            if sum(len(one.address) for one in trial.values()) > budget:
                break
            chosen = trial
    return [chosen.get(index) for index in range(len(files))]


def fair_share(sizes: list[int], budget: int) -> int:
    """The largest cap on each size that keeps their sum within the budget."""
    for taken, size in enumerate(sorted(sizes)):
        share = budget // (len(sizes) - taken)
        if size > share:
            return share
        budget -= size
    return max(sizes, default=0) + budget


def _plain(name: str, content: bytes) -> Download:
    text = _UNSAFE.sub(lambda found: _escaped(found[0]), content).decode()
    return Download(f"{name}.csv", f"data:text/csv;charset=utf-8,{text}")


@lru_cache(maxsize=1024)
def _escaped(unsafe: bytes) -> bytes:
    return quote(unsafe).encode()


def _zipped(name: str, content: bytes) -> Download:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A bare ZipInfo is dated 1980, where a name alone would be dated now.
        archive.writestr(zipfile.ZipInfo(f"{name}.csv"), content, zipfile.ZIP_DEFLATED)
    return Download(f"{name}.zip", _address("application/zip", buffer.getvalue()))


def _address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
