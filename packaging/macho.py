"""Just enough of Mach-O to check, on any system, that Apple Silicon will load a binary.

A binary's own headers are little-endian. A universal binary's index, and signatures, are big-endian.
"""

import hashlib
import struct
from collections.abc import Iterator

# The first bytes of a 64-bit binary, and of a universal one.
THIN = b"\xcf\xfa\xed\xfe"
FAT = b"\xca\xfe\xba\xbe"
ARM64 = 0x0100000C

# Kinds of load command.
LOAD_DYLIB = 0x0C
CODE_SIGNATURE = 0x1D

# The part of a signature that lists each page's hash, and the kinds of hash.
CODE_DIRECTORY = 0xFADE0C02
HASHES = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}

# Each layout skips, with `x`, the fields that are not needed.
HEADER = struct.Struct("<4xI8xI12x")  # the processor, and the number of load commands
COMMAND = struct.Struct("<2I")  # its kind and size
COMMAND_OFFSET = struct.Struct("<8xI")  # of a library's name in the command, or of the signature in the binary
FAT_HEADER = struct.Struct(">4xI")  # the number of parts
FAT_PART = struct.Struct(">I4x2I4x")  # its processor, offset and size
SIGNATURE_HEADER = struct.Struct(">8xI")  # the number of blobs
BLOB_ENTRY = struct.Struct(">4xI")  # a blob's offset in the signature
BLOB_HEADER = struct.Struct(">I")  # its kind
DIRECTORY_HEADER = struct.Struct(">16xI8x2I2BxB")  # as `_pages_match` names them


def arm64_part(data: bytes) -> bytes | None:
    """Each part of a universal binary has a signature of its own, so it can stand alone."""
    if data.startswith(THIN):
        processor, _ = HEADER.unpack_from(data)
        return data if processor == ARM64 else None

    (part_count,) = FAT_HEADER.unpack_from(data)
    for index in range(part_count):
        processor, offset, size = FAT_PART.unpack_from(data, FAT_HEADER.size + index * FAT_PART.size)
        if processor == ARM64:
            return data[offset : offset + size]
    return None


def libraries(binary: bytes) -> list[str]:
    """Those that it cannot be loaded without."""
    names = []
    for command in _commands(binary, LOAD_DYLIB):
        (offset,) = COMMAND_OFFSET.unpack_from(command)
        name, _, _ = command[offset:].partition(b"\0")
        names.append(name.decode())
    return names


def is_signed(binary: bytes) -> bool:
    """Whether it has a signature, and every page still has the hash that is signed."""
    directories = list(_code_directories(binary))
    return bool(directories) and all(_pages_match(binary, directory) for directory in directories)


def _commands(binary: bytes, wanted_kind: int) -> Iterator[bytes]:
    _, command_count = HEADER.unpack_from(binary)
    offset = HEADER.size
    for _ in range(command_count):
        kind, size = COMMAND.unpack_from(binary, offset)
        if kind == wanted_kind:
            yield binary[offset : offset + size]
        offset += size


def _code_directories(binary: bytes) -> Iterator[bytes]:
    for command in _commands(binary, CODE_SIGNATURE):
        (offset,) = COMMAND_OFFSET.unpack_from(command)
        for blob in _blobs(binary[offset:]):
            (kind,) = BLOB_HEADER.unpack_from(blob)
            if kind == CODE_DIRECTORY:
                yield blob


def _blobs(signature: bytes) -> Iterator[bytes]:
    (blob_count,) = SIGNATURE_HEADER.unpack_from(signature)
    for index in range(blob_count):
        (offset,) = BLOB_ENTRY.unpack_from(signature, SIGNATURE_HEADER.size + index * BLOB_ENTRY.size)
        yield signature[offset:]


def _pages_match(binary: bytes, directory: bytes) -> bool:
    hashes_offset, page_count, code_size, hash_size, hash_kind, page_bits = DIRECTORY_HEADER.unpack_from(directory)
    code = memoryview(binary)[:code_size]
    page_size = 2**page_bits

    hashes = []
    for index in range(page_count):
        page = code[index * page_size : (index + 1) * page_size]
        hashes.append(hashlib.new(HASHES[hash_kind], page).digest()[:hash_size])
    return directory[hashes_offset:].startswith(b"".join(hashes))
