"""Sizes past which a file is refused. Each is well above real use."""

MEGABYTE = 1024 * 1024

RECORD_BYTES = 64 * MEGABYTE
"""One line, array element, table cell or archive member."""

DOCUMENT_BYTES = 512 * MEGABYTE
"""A report that has to be parsed in one piece, such as promptfoo's."""

NESTING = 128
TOO_DEEP = f"nested deeper than the limit of {NESTING} levels"

EXPANSION = 500
FREE_EXPANSION_BYTES = 256 * MEGABYTE
"""Past this many decompressed bytes, a file may be at most EXPANSION times its stored size."""

BATCH_BYTES = 3 * MEGABYTE


def too_large(limit: int) -> str:
    return f"larger than the limit of {limit // MEGABYTE} MB for one record"


def expands_too_far(stored: int, expanded: int) -> bool:
    return expanded > max(FREE_EXPANSION_BYTES, EXPANSION * stored)


EXPANDS_TOO_FAR = f"decompresses to more than the limit of {EXPANSION} times its size"
