"""Read a folder of images that has a sub-folder for each class."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from learning.data.sources.arrays.npz import SPLIT, Array, Arrays
from learning.inputs.errors import InputError
from learning.inputs.names import listed, natural_order
from learning.inputs.tables import check_size

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "AVIF", "GIF", "PPM")
SUFFIXES = (
    ".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".avif", ".gif", ".ppm",
    ".pgm", ".pbm",
)  # fmt: skip
HIDDEN = (".", "__MACOSX")
SPLIT_FOLDER = re.compile(rf"(?:.+[ _-])?{SPLIT}(?:[ _-]?(?:set|data|images))?", re.IGNORECASE)

Place = tuple[str, ...]
"""The folders above an image."""


def image_files(folder: Path) -> list[Path]:
    """At any depth, in the order of their names."""
    files = [
        file
        for entry in sorted(folder.iterdir(), key=lambda path: natural_order(path.name))
        if not entry.name.startswith(HIDDEN)
        for file in (image_files(entry) if entry.is_dir() else [entry])
    ]
    return [file for file in files if file.suffix.lower() in SUFFIXES]


def read_labelled(folder: Path) -> Arrays:
    """Folders `train` and `test`, above or within those of the classes, give the split."""
    files = image_files(folder)
    places = [file.relative_to(folder).parts[:-1] for file in files]
    if not files:
        raise InputError(f"{folder}: holds no image ({', '.join(SUFFIXES)}); check the path")
    splits, places = _own_split(places, folder)
    test = np.array(splits) == "test"
    if loose := [files[n].relative_to(folder) for n, place in enumerate(places) if not place]:
        raise InputError(
            f"{folder}: the image(s) {listed(loose)} have no class; put each into a sub-folder "
            "that is named after its class"
        )
    labels = np.array([place[0] for place in places])
    if (labels == labels[0]).all():
        raise InputError(
            f"{folder}: all images are under {listed(labels[:1])}; name the folder that has a "
            "sub-folder for each class"
        )
    return Arrays(read_images(files), labels, test if test.any() else None)


def _own_split(places: list[Place], folder: Path) -> tuple[list[str], list[Place]]:
    """Each image's part, if folders name them, and its place without those folders."""
    for depth in (0, 1):
        matches = [SPLIT_FOLDER.fullmatch("".join(place[depth : depth + 1])) for place in places]
        splits = [match[1].lower() if match else "" for match in matches]
        is_alone = all(splits) and len({place[: depth + 1] for place in places}) == 1
        # One such word among other names is a class, as `train` is among vehicles.
        if is_alone or len(set(splits) - {""}) > 1 or (not depth and _has_twin(places, splits)):
            if not all(splits):
                odd = folder.joinpath(*places[splits.index("")][: depth + 1])
                raise InputError(
                    f"{odd}: holds images that are neither under train, val nor test, as the "
                    "others are; move them there, or out of the folder"
                )
            rest = [place[:depth] + place[depth + 1 :] for place in places]
            # An archive often unpacks into a second folder of its own name.
            return splits, [
                own[1:] if len(own) > 1 and own[0] == place[0] and not depth else own
                for own, place in zip(rest, places, strict=True)
            ]
    return [""] * len(places), places


def _has_twin(places: list[Place], splits: list[str]) -> bool:
    """Whether a folder such as `eval` repeats the sub-folders of a part, which are thus classes."""
    within = {place[1:2] for place, split in zip(places, splits, strict=True) if split}
    beside = {place[1:2] for place, split in zip(places, splits, strict=True) if not split}
    shared = [name for own in within & beside for name in own]
    return sum(not SPLIT_FOLDER.fullmatch(name) for name in shared) > 1


def read_images(files: Sequence[Path]) -> Array:
    """[images, planes, height, width]. Among images in colour, a grey one gets three planes."""
    first = _pixels(files[0])
    check_size(len(files) * first.size, files[0].parent, "keep fewer or smaller images")
    x = np.empty((len(files), *first.shape), first.dtype)
    for row, file in enumerate(files):
        pixels = _pixels(file)
        if (pixels.shape[1:], pixels.dtype) != (first.shape[1:], first.dtype):
            raise InputError(
                f"{file}: has {_described(pixels)}, but {files[0].name} has {_described(first)}; "
                "give all images one size and depth"
            )
        if len(pixels) > x.shape[1]:
            x = x.repeat(len(pixels), axis=1)
        x[row] = pixels
    return x


def _pixels(file: Path) -> Array:
    """Bytes, or float32 for a grey image of more than 8 bits. Transparency is dropped."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS) as image:
            if _is_stack(image):
                raise ValueError("it has several pages or frames")
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith(("I", "F")):
                if not np.isfinite(pixels := np.asarray(image, np.float32)).all():
                    raise ValueError("it holds NaN or infinity")
                return pixels[None]
            if Image.getmodebase(image.mode) == "L":
                return np.asarray(image.convert("L"))[None]
            return np.asarray(image.convert("RGB")).transpose(2, 0, 1)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{file}: is no grey or colour image that can be read ({error}); remove it, or for "
            "more bands than three, save the images as an NPZ file"
        ) from error


def _is_stack(image: Image.Image) -> bool:
    """Smaller pages are previews, and a camera's second JPEG is another view."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return False
    size = image.size
    image.seek(1)
    is_stack = image.size == size
    image.seek(0)
    return is_stack


def _described(pixels: Array) -> str:
    depth = "8 bits" if pixels.dtype == np.uint8 else "more than 8 bits"
    return f"{pixels.shape[2]} x {pixels.shape[1]} pixels of {depth}"
