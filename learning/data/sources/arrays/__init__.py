"""The `arrays` source: rows of any shape, from an NPZ file or a folder of images."""
