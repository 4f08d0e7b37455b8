"""Read a folder of images that has a sub-folder for each class."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from learning.data.sources.arrays.npz import Array, Arrays
from learning.inputs.errors import InputError
from learning.inputs.names import listed, natural_order
from learning.inputs.tables import check_size

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".ppm", ".pgm")
HIDDEN = (".", "__MACOSX")
SPLITS = ("train", "test", "val", "valid", "validation")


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
    """The classes' folders may stand within `train` and `test`, which then give the split."""
    files = image_files(folder)
    places = [file.relative_to(folder).parts[:-1] for file in files]
    if not files:
        raise InputError(f"{folder}: holds no image ({', '.join(SUFFIXES)}); check the path")
    test = None
    if all(len(place) > 1 and place[0].lower() in SPLITS for place in places):
        test = np.array([place[0].lower() == "test" for place in places])
        places = [place[1:] for place in places]
    if loose := [file.name for file, place in zip(files, places, strict=True) if not place]:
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
    return Arrays(read_images(files), labels, test if test is not None and test.any() else None)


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
            if image.mode.startswith(("I", "F")):
                return np.asarray(image, np.float32)[None]
            if Image.getmodebase(image.mode) == "L":
                return np.asarray(image.convert("L"))[None]
            return np.asarray(image.convert("RGB")).transpose(2, 0, 1)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{file}: is no grey or colour image that can be read ({error}); remove it, or for "
            "more bands than three, save the images as an NPZ file"
        ) from error


def _described(pixels: Array) -> str:
    depth = "8 bits" if pixels.dtype == np.uint8 else "more than 8 bits"
    return f"{pixels.shape[2]} x {pixels.shape[1]} pixels of {depth}"
