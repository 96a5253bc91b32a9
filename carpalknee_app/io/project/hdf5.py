"""A tree of plain values as HDF5: dictionaries are groups, arrays are datasets, and the rest are attributes."""

from typing import Any

import h5py
import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError

type Tree = dict[str, Any]

MOST_BYTES = 12_000_000_000  # of one dataset, which is more than any input that is accepted


def write_tree(file: h5py.File, tree: Tree) -> None:
    """None is left out. An array that several studies share is stored once, under each of its names."""
    _write_group(file, tree, written={})


def read_tree(file: h5py.File) -> Tree:
    """Raises ValueError for anything but numbers and text that are held in this very file."""
    return _read_group(file, read={})


def storable(text: str) -> str:
    """HDF5 holds no NUL, nor the stray bytes that a file's name may have."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _write_group(group: h5py.Group, tree: Tree, written: dict[int, h5py.Dataset]) -> None:
    for key, value in tree.items():
        name = _link_name(key)
        if name in group:
            raise InputError(f"Two meshes would both be saved as {name}.", "Rename one, and load them again.")
        if isinstance(value, dict):
            _write_group(group.create_group(name, track_order=True), value, written)
        elif isinstance(value, np.ndarray) and id(value) in written:
            group[name] = written[id(value)]
        elif isinstance(value, np.ndarray):
            written[id(value)] = _write_array(group, name, value)
        elif isinstance(value, str):
            group.attrs[name] = storable(value)
        elif value is not None:
            group.attrs[name] = value


def _link_name(key: str) -> str:
    """A segment may be named anything, but HDF5 reads a slash or a lone dot as a path."""
    name = storable(key).replace("/", "\N{DIVISION SLASH}")
    return name if name.strip(".") else f"_{name}"


def _write_array(group: h5py.Group, name: str, array: Array) -> h5py.Dataset:
    if not (array.size and array.ndim):
        return group.create_dataset(name, data=array)
    # Only images and tables of small numbers shrink enough to repay the time.
    compression = {"compression": "gzip", "compression_opts": 1} if array.itemsize <= 2 else {}
    return group.create_dataset(name, data=array, fletcher32=True, **compression)


def _read_group(group: h5py.Group, read: dict[h5py.Dataset, Array]) -> Tree:
    tree: Tree = dict(group.attrs)
    for name in group:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise ValueError(f"{name} is a link")
        item = group[name]
        if isinstance(item, h5py.Group):
            tree[name] = _read_group(item, read)
        else:
            if item not in read:
                read[item] = _read_array(item)
            tree[name] = read[item]
    return tree


def _read_array(dataset: h5py.Dataset) -> Array:
    if dataset.external or dataset.is_virtual or dataset.dtype.kind not in "biuf":
        raise ValueError(f"{dataset.name} is not numbers held in this file")
    if dataset.nbytes > MOST_BYTES:
        raise ValueError(f"{dataset.name} is larger than any input")
    return np.asarray(dataset[()])
