"""The pieces that the schema is written in. Each turns one kind of value into a part of the file's tree, and back.

Reading raises KeyError, TypeError or ValueError where the tree is not what the schema says.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.io.project.hdf5 import Tree


@dataclass(frozen=True)
class Codec:
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


@dataclass(frozen=True)
class Field:
    """A field whose attribute in the code is not named as it is in the file."""

    attribute: str
    codec: Codec


def _array(value: object) -> Array:
    if not isinstance(value, np.ndarray):
        raise TypeError("an array is missing")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("a text is missing")
    return value


def _flag(value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError("a flag is missing")
    return bool(value)


ARRAY = Codec(np.asarray, _array)
TEXT = Codec(str, _text)
FLAG = Codec(bool, _flag)
NUMBER = Codec(float, float)
INTEGER = Codec(int, int)
BYTES = Codec(bytes.hex, bytes.fromhex)
DATE = Codec(date.isoformat, date.fromisoformat)


def optional(codec: Codec) -> Codec:
    """None is left out of the file."""
    return Codec(
        write=lambda value: None if value is None else codec.write(value),
        read=lambda stored: None if stored is None else codec.read(stored),
    )


def words(stored_as: Mapping[Any, str]) -> Codec:
    """One of a few values, each of which the file names by a word."""
    meanings = {word: value for value, word in stored_as.items()}
    return Codec(stored_as.__getitem__, meanings.__getitem__)


def one_of(*choices: str) -> Codec:
    return words({choice: choice for choice in choices})


def list_of(codec: Codec) -> Codec:
    """A tuple, as a group whose members are named 0, 1 and so on."""
    return Codec(
        write=lambda values: {str(index): codec.write(value) for index, value in enumerate(values)},
        read=lambda tree: tuple(codec.read(tree[str(index)]) for index in range(len(tree))),
    )


def by_name(codec: Codec, names: Codec = TEXT) -> Codec:
    """A dictionary, as a group that keeps its order."""
    return Codec(
        write=lambda values: {names.write(name): codec.write(value) for name, value in values.items()},
        read=lambda tree: {names.read(name): codec.read(stored) for name, stored in tree.items()},
    )


def record(kind: type, /, **fields: Codec | Field) -> Codec:
    """A dataclass, as a group. The keywords are the names in the file."""
    named = {name: each if isinstance(each, Field) else Field(name, each) for name, each in fields.items()}

    def write(value: object) -> Tree:
        return {name: field.codec.write(getattr(value, field.attribute)) for name, field in named.items()}

    def read(tree: Tree) -> object:
        return kind(**{field.attribute: field.codec.read(tree.get(name)) for name, field in named.items()})

    return Codec(write, read)


def tagged(**kinds: tuple[type, Codec]) -> Codec:
    """One of several records. The group's attribute `kind` says which."""
    tags = {kind: tag for tag, (kind, _) in kinds.items()}
    codecs = {tag: codec for tag, (_, codec) in kinds.items()}

    def write(value: object) -> Tree:
        tag = tags[type(value)]
        return {"kind": tag, **codecs[tag].write(value)}

    return Codec(write, read=lambda tree: codecs[tree["kind"]].read(tree))
