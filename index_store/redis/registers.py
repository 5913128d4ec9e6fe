"""A follow, watch or fact as bytes, of which the greater wins: the later, a deletion, the greater value."""

_TIME_BIAS = 2**62  # so that times before 1970 sort first


def pack(time: int, deleted: bool, value: int | None = None) -> bytes:
    head = ((time + _TIME_BIAS) << 1 | deleted).to_bytes(8)
    return head if value is None else head + value.to_bytes(8)


def holds(register: bytes | None) -> bool:
    """Whether it was said, and not taken back."""
    return register is not None and not register[7] & 1


def value_of(register: bytes) -> int:
    return int.from_bytes(register[8:])
