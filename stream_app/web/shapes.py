"""What the API's routes take and return. The OpenAPI document is generated from these."""

from typing import Annotated

from msgspec import Meta, Struct

from index_store.measures._parts import Cell, Pair
from index_store.redis.results import Home, Neighbour
from stream_app import limits
from stream_app.events import Latitude
from stream_app.jobs.status import Status

Id = Annotated[
    str,
    Meta(min_length=1, max_length=limits.MAX_ID_BYTES, description="A whole id, with any `<network>:`."),
]
Turns = Annotated[float, Meta(ge=-3600, le=3600, description="A longitude, which may run past 180.")]


class Query(Struct, forbid_unknown_fields=True):
    pass


class UserQuery(Query):
    user: Id


class PairQuery(UserQuery):
    other: Id
    measure: Annotated[str, Meta(description="A live measure; by default the first.")] = ""


class PrefixQuery(Query):
    prefix: Annotated[str, Meta(max_length=limits.MAX_ID_BYTES)] = ""


class BoxQuery(Query):
    south: Latitude
    west: Turns
    north: Latitude
    east: Turns


class Problem(Struct):
    """Why a request failed, and what to do."""

    error: str


class Overview(Struct):
    """The store's rules, and how far behind the workers are. `status.lag` is null without Kafka."""

    namespace: str
    measures: list[str]
    k: int
    min_posts: int
    status: Status


class Suggestion(Struct):
    user: str
    posts: int


class Suggestions(Struct):
    """`complete` is false if more users may have the prefix."""

    users: list[Suggestion]
    complete: bool


class Point(Struct):
    lat: float
    lon: float


class User(Struct):
    """`posts` counts her located posts, and `lists` has her nearest users by each live measure."""

    user: str
    posts: int
    centre: Point | None
    home: Home | None
    unlisted: bool
    lists: dict[str, list[Neighbour]]
    matches: list[Neighbour]


class Place(Point):
    posts: int


class Leaf(Point):
    """A square of the world tree, 360 / 2^level degrees wide, by its middle."""

    level: int
    posts: int


class Explanation(Struct):
    """A distance and its parts, largest first: `pairs` of places for mnd, `cells` for overlap and qtd."""

    measure: str
    unit: str
    distance: float
    pairs: list[Pair]
    cells: list[Cell]


class Town(Point):
    name: str
    population: int


class Tiles(Struct):
    url: str
    credit: str
