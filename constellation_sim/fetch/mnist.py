"""MNIST's four IDX files, and the NPZ file that is made of them."""

import gzip
from pathlib import Path
from zipfile import BadZipFile, ZipFile

ADDRESS = "https://raw.githubusercontent.com/fgnt/mnist/master"
# The MD5 sums are those that torchvision checks.
FILES = {
    "x_train": ("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
    "y_train": ("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
    "x_test": ("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
    "y_test": ("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
}


def write(folder: Path, file: Path) -> None:
    import numpy as np

    arrays = {}
    for key, (name, _) in FILES.items():
        # The fourth byte counts the axes. Their lengths follow, and then the values.
        content = gzip.decompress((folder / name).read_bytes())
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
        values = np.frombuffer(content, np.uint8, offset=4 + shape.nbytes)
        arrays[key] = values.reshape(shape.tolist())
    with file.open("wb") as stream:
        np.savez_compressed(stream, **arrays)  # type: ignore[arg-type]


def is_whole(file: Path) -> bool:
    try:
        with ZipFile(file) as archive:
            return set(archive.namelist()) == {f"{key}.npy" for key in FILES}
    except BadZipFile:
        return False
