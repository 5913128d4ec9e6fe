"""From Kafka records to updates for the store. A record that cannot be used is set aside, with the reason."""

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import msgspec
import numpy as np

from index_store import places
from index_store.arrays import Floats, Ints
from index_store.errors import GeokinError
from index_store.homes.words import text_words, visual_words
from index_store.updates import NOWHERE, Edge, Fact, Posts, Updates
from index_store.window import ERASE
from stream_app import limits
from stream_app.events import (
    NAMELESS_DELETION,
    Event,
    Follow,
    Forget,
    Home,
    Post,
    UserEvent,
    Watch,
    check,
    coordinates,
    full_id,
    microseconds,
)
from stream_app.mapping import Mapping
from stream_app.settings import Settings

# Every byte that cannot open an array or an object, in JSON or in MessagePack.
_NOT_OPENERS = {
    False: bytes(set(range(256)) - set(b"[{")),
    True: bytes(set(range(256)) - {*range(0x80, 0xA0), *range(0xDC, 0xE0)}),
}
_FORMATS: dict[bool, Any] = {False: msgspec.json, True: msgspec.msgpack}
_CLEARER = {"Input data was truncated": "the record is truncated, or a string in it holds half an emoji"}


class Record(Protocol):
    topic: str
    partition: int
    offset: int
    timestamp: int  # in milliseconds
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]]


class Decoder:
    """Decodes and validates one kind of event. Raises ValueError, with the reason."""

    def __init__(self, kind: Any) -> None:
        """Of a mapped topic, whose format we do not set, a number may also come as text."""
        self._convert: Callable[[Any], Any] | None
        kind, self._convert = kind.compile() if isinstance(kind, Mapping) else (kind, None)
        self._decode = {
            packed: module.Decoder(kind, strict=not self._convert).decode
            for packed, module in _FORMATS.items()
        }

    def __call__(self, value: bytes, headers: Sequence[tuple[str, bytes]]) -> Any:
        packed = bool(headers) and any(
            name.lower() == "content-type" and b"msgpack" in (kind or b"").lower() for name, kind in headers
        )
        if len(value) > limits.MAX_NESTING:
            _check_size(value, packed)
        event = self._decode[packed](value)
        return self._convert(event) if self._convert else event


def _check_size(value: bytes, packed: bool) -> None:
    if len(value) > limits.MAX_RECORD_BYTES:
        raise ValueError(f"the record is too large: {len(value)} bytes, past {limits.MAX_RECORD_BYTES}")
    if len(value.translate(None, _NOT_OPENERS[packed])) <= limits.MAX_NESTING:
        return
    try:
        level = [_FORMATS[packed].decode(value)]
        for _ in range(limits.MAX_NESTING):
            inside = (
                item.values() if isinstance(item, dict) else item
                for item in level
                if isinstance(item, dict | list)
            )
            level = [child for children in inside for child in children if isinstance(child, dict | list)]
        if not level:
            return
    except RecursionError:
        pass
    except (ValueError, msgspec.DecodeError):
        return  # It may be in a field that the event's own decoder skips.
    raise ValueError(f"the record is nested more than {limits.MAX_NESTING} deep")


class Batch:
    """Collects the events of one fetch."""

    def __init__(self) -> None:
        self.rejects: list[tuple[Record, str]] = []
        self._updates = Updates()
        self._posts: list[tuple[str, bytes, int, float, float]] = []
        self._words: dict[int, tuple[bytes, bytes]] = {}

    def add(self, kind: str, decoder: Callable[[bytes, Any], Any], records: Iterable[Record]) -> None:
        """Take records of `posts`, `follows`, `users` or `homes`."""
        adders: dict[str, Callable[[Any, Record], None]] = {
            "posts": self._post,
            "follows": self._follow,
            "users": self._user_event,
            "homes": self._user_event,
        }
        add = adders[kind]
        for record in records:
            if record.value is not None:
                try:
                    add(decoder(record.value, record.headers), record)
                except (ValueError, msgspec.DecodeError, RecursionError, GeokinError) as error:
                    self.rejects.append((record, _CLEARER.get(str(error), str(error))))

    def updates(self) -> Updates:
        if self._posts:
            users, ids, times, lat, lon = zip(*self._posts, strict=True)
            where = places_or_nowhere(np.array(lat), np.array(lon))
            self._updates.posts = Posts.of(users, ids, np.array(times), where, self._words)
        return self._updates

    def _post(self, post: Post, record: Record) -> None:
        user, time = full_id(post.user, post.network), _time(post, record)
        if post.id is not None:
            name = full_id(post.id).encode()
        elif post.deleted:
            raise ValueError(NAMELESS_DELETION)
        elif post.time is None:  # always a new post, but the same one if the topic is read again
            name = struct.pack(">QHQ", 1 << 56 | record.offset, record.partition & 0xFFFF, time)[:-2]
        else:
            name = b""
        if post.deleted:
            self._posts.append((user, name, ERASE, math.nan, math.nan))
            return
        self._posts.append((user, name, time, *coordinates(post)))
        if post.text or post.visual_words:
            self._words[len(self._posts) - 1] = words_of(post.text, post.visual_words)

    def _follow(self, follow: Follow, record: Record) -> None:
        pair = full_id(follow.follower, follow.network), full_id(follow.followee, follow.network)
        self._updates.follows.append(Edge(*pair, _time(follow, record), bool(follow.deleted)))

    def _user_event(self, event: UserEvent, record: Record) -> None:
        user, time, deleted = check(event), _time(event, record), bool(event.deleted)
        if isinstance(event, Forget):
            self._updates.forgotten.append(user)
        elif isinstance(event, Watch):
            self._updates.watches.append(Edge(user, full_id(event.other), time, deleted))
        elif not isinstance(event, Home):
            self._updates.unlisted.append(Fact(user, time, deleted))
        elif deleted:
            self._updates.homes.append(Fact(user, time, True))
        elif point := home_point(*coordinates(event), event.city, event.region, event.country):
            self._updates.homes.append(Fact(user, time, False, int(places.pack(*point))))


def _time(event: Event, record: Record) -> int:
    if event.time is None:
        return min(max(record.timestamp, 0) * 1000, limits.LATEST_TIME)
    return microseconds(event.time)


def places_or_nowhere(lat: Floats, lon: Floats) -> Ints:
    fix = places.is_fix(lat, lon)
    return np.where(fix, places.pack(np.where(fix, lat, 0), np.where(fix, lon, 0)), NOWHERE)


def words_of(text: str | None, visual: Sequence[int | str] | None) -> tuple[bytes, bytes]:
    return text_words(text) if text else b"", visual_words(visual) if visual else b""


def home_point(
    lat: float, lon: float, city: str | None, region: str | None, country: str | None
) -> tuple[float, float] | None:
    """The coordinates if they are a fix, else the named city's. Raises GeokinError for a doubtful name."""
    if places.is_fix(lat, lon):
        return lat, lon
    if not city:
        return None
    if not country:
        raise GeokinError("a home's `city` needs its `country`")
    from index_store.homes.cities import named

    found = named(city, region, country)
    return found.lat, found.lon


DECODERS = {"posts": Decoder(Post), "follows": Decoder(Follow), "users": Decoder(UserEvent)}


def decoders(settings: Settings) -> dict[str, tuple[str, Decoder]]:
    """For each topic that a worker reads, the first two arguments of `Batch.add`."""
    return {settings.topic(kind): (kind, decoder) for kind, decoder in DECODERS.items()} | {
        topic: (mapping.kind, Decoder(mapping)) for topic, mapping in settings.mappings().items()
    }
