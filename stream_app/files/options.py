"""What a user can say about her files where they do not say it themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReadOptions:
    # A field, or `homes.user` for one kind of file, to its column: a name, a dotted path, a number
    # from 1 in a file without a header, or "" for none.
    columns: Mapping[str, str] = field(default_factory=dict)
    # "dmy", "mdy" or "ymd".
    date_order: str | None = None
    # What a time that is a number counts: "s", "ms", "us", "ns" or "spreadsheet".
    time_unit: str | None = None
    # UTF-8, with or without a byte-order mark.
    encoding: str = "utf-8-sig"
