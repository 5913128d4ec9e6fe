"""The events that come in, as JSON or MessagePack. docs/events.md describes them."""

import math
import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec
from msgspec import Meta

from stream_app import limits

Id = Annotated[str, Meta(min_length=1, max_length=limits.MAX_ID_BYTES)] | int
Network = Annotated[str, Meta(pattern=f"^[^{limits.NETWORK_SEPARATOR}]*$")]
Latitude = Annotated[float, Meta(ge=-90, le=90)]
Longitude = Annotated[float, Meta(ge=-180, le=180)]
Name = Annotated[str, Meta(max_length=200)]
Time = datetime | int | float

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_CONTROL = re.compile(limits.CONTROL_CHARACTERS)


class Event(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    time: Time | None = None
    network: Network | None = None
    deleted: bool | None = None


class Post(Event, kw_only=True):
    """A post, or with `deleted` the end of the one that has its `id`."""

    user: Id
    id: Id | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    text: Annotated[str, Meta(max_length=limits.MAX_TEXT_CHARACTERS)] | None = None
    visual_words: Annotated[list[int | str], Meta(max_length=limits.MAX_VISUAL_WORDS)] | None = None


class Follow(Event, kw_only=True):
    """A follow, or with `deleted` an unfollow."""

    follower: Id
    followee: Id


class Home(Event, kw_only=True, tag="home"):
    """Where a user says that she lives: coordinates, or a city and its country."""

    user: Id
    lat: Latitude | None = None
    lon: Longitude | None = None
    city: Name | None = None
    region: Name | None = None
    country: Name | None = None


class Watch(Event, kw_only=True, tag="watch"):
    """Asks to be told when two accounts can be linked. `other` is a whole id, with its own network."""

    user: Id
    other: Id


class Unlisted(Event, kw_only=True, tag="unlisted"):
    """Keeps a user out of everyone's lists and matches."""

    user: Id


class Forget(Event, kw_only=True, tag="forget"):
    """Erases a user for good."""

    user: Id


UserEvent = Home | Watch | Unlisted | Forget

NAMELESS_DELETION = "a deletion needs the post's `id`"


def full_id(name: str | int, network: str | None = None) -> str:
    """An id as it is stored. Raises ValueError if it breaks the limits."""
    text = f"{network}{limits.NETWORK_SEPARATOR}{name}" if network else str(name)
    if len(text) * 4 > limits.MAX_ID_BYTES and len(text.encode()) > limits.MAX_ID_BYTES:
        raise ValueError(f"an id is longer than {limits.MAX_ID_BYTES} bytes")
    if not text.isprintable() and _CONTROL.search(text):
        raise ValueError(f"the id {text!r} holds a control character")
    return text


def moment(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def microseconds(time: Time) -> int:
    """Since the epoch. A time without a zone is UTC. Raises ValueError if it breaks the limits."""
    if isinstance(time, datetime):
        since: float = ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND
    else:
        since = time * (1_000_000 if abs(time) < limits.EPOCH_SECONDS_BELOW else 1000)
    if not limits.EARLIEST_TIME <= since <= limits.LATEST_TIME:
        raise ValueError(
            f"the time {time} is not between 1900 and 2200, as RFC 3339, seconds or milliseconds"
        )
    return round(since)


def coordinates(event: Post | Home) -> tuple[float, float]:
    """Latitude and longitude, NaN if it has none. Raises ValueError if it has only one."""
    if event.lat is not None and event.lon is not None:
        return event.lat, event.lon
    if event.lat is None and event.lon is None:
        return math.nan, math.nan
    raise ValueError("half a coordinate: `lat` and `lon` must come together")


def check(event: Post | Follow | UserEvent) -> str:
    """The whole id of the event's user. Raises ValueError if it breaks a rule that its type cannot state."""
    if event.time is not None:
        microseconds(event.time)
    if isinstance(event, Follow):
        full_id(event.followee, event.network)
        return full_id(event.follower, event.network)
    user = full_id(event.user, event.network)
    if isinstance(event, Post | Home) and not event.deleted:
        coordinates(event)
    match event:
        case Post(id=None, deleted=True):
            raise ValueError(NAMELESS_DELETION)
        case Post(id=str() | int() as name):
            full_id(name)
        case Home(lat=None, deleted=None | False) if not (event.city and event.country):
            raise ValueError("a home needs `lat` and `lon`, or `city` and `country`")
        case Watch() if full_id(event.other) == user:
            raise ValueError("`other` must be another account")
        case Forget(deleted=True):
            raise ValueError("`forget` is permanent, and cannot be deleted")
    return user
