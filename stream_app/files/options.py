"""What a user can say about her files when they do not say it themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class ReadOptions:
    """`columns` maps one of our fields to a column's name, a dotted path, or a number from 1."""

    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
