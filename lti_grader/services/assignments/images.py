"""A statement's images. They are stored as data URLs, since a frame with no cookie could not fetch them."""

import base64
import re
from collections.abc import Iterable, Mapping
from io import BytesIO
from pathlib import PurePosixPath

from PIL import Image, ImageOps
from werkzeug.utils import secure_filename

from lti_grader.errors import UserError

MAX_SIDE = 1400
MAX_PIXELS = 50_000_000
MAX_STORED_CHARACTERS = 3_000_000
"""For all of one statement's images."""

_KEPT_AS_IS_BYTES = 200_000


def with_images(
    statement: str, stored: Mapping[str, str], uploads: Iterable[tuple[str, bytes]]
) -> tuple[str, dict[str, str]]:
    """Add uploaded images to a statement.

    Returns its text and the images that it names, dropping the others.
    """
    images = dict(stored)
    for filename, data in uploads:
        name = image_name(filename)
        images[name] = _data_url(filename, data)
        if not _shows(statement, name):
            description = re.sub(r"[\W_]+", " ", PurePosixPath(filename).stem).strip()
            statement = f"{statement.rstrip()}\n\n![{description}]({name})".lstrip("\n")
    images = {name: url for name, url in images.items() if _shows(statement, name)}
    if sum(map(len, images.values())) > MAX_STORED_CHARACTERS:
        raise UserError("A statement's images may take about 2 MB in all. Use fewer or smaller ones.")
    return statement, images


def image_name(filename: str) -> str:
    return secure_filename(filename) or "image"


def image_files(stored: Mapping[str, str]) -> dict[str, bytes]:
    return {name: base64.b64decode(url.partition(",")[2]) for name, url in stored.items()}


def _shows(statement: str, name: str) -> bool:
    return re.search(rf"\](\(|:) *<?{re.escape(name)}(?![\w.-])", statement) is not None


def _data_url(filename: str, data: bytes) -> str:
    if filename.lower().endswith(".svg") and b"<svg" in data:
        # In an <img>, an SVG runs no script and loads nothing.
        media_type = "image/svg+xml"
    else:
        try:
            media_type, data = _for_the_page(data)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise UserError(
                "%(name)s is not a PNG, JPEG, GIF, WebP or SVG image of up to 50 megapixels.", name=filename
            ) from error
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _for_the_page(data: bytes) -> tuple[str, bytes]:
    """A large image is scaled down. A photograph is always written anew, which drops where it was taken."""
    with Image.open(BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
        if image.width * image.height > MAX_PIXELS:
            raise ValueError("too many pixels")
        image.load()
        if image.format == "GIF" or (image.format == "PNG" and len(data) <= _KEPT_AS_IS_BYTES):
            return f"image/{image.format.lower()}", data
        upright = ImageOps.exif_transpose(image).convert("RGBA")
    upright.thumbnail((MAX_SIDE, MAX_SIDE))
    upright.save(packed := BytesIO(), "WEBP", quality=85)
    return "image/webp", packed.getvalue()
