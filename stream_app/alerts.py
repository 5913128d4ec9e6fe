"""The alerts that go out, as JSON. docs/alerts.md describes them."""

from typing import Any, Literal, get_args

import msgspec

from index_store.redis.results import Neighbour

TOPICS = ("topk", "match", "privacy", "home")


class BaseAlert(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """`id`, `seq` and `time` are left out in the outbox, and filled in by the relay."""

    id: str = ""
    seq: int = 0
    time: str = ""
    user: str

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class TopkChanged(BaseAlert, kw_only=True, tag="topk.changed"):
    """The members of a user's list changed."""

    measure: str
    entered: list[str]
    left: list[str]
    top: list[Neighbour]


class Link(BaseAlert, kw_only=True):
    other: str
    measure: str


class MatchRaised(Link, kw_only=True, tag="match.raised"):
    """Two accounts look like one person. Each of them gets this alert."""

    distance: float
    evidence: dict[str, Any]


class MatchCleared(Link, kw_only=True, tag="match.cleared"):
    """A match no longer holds. `distance` and `evidence` are its last."""

    distance: float
    evidence: dict[str, Any]


class PrivacyExposed(Link, kw_only=True, tag="privacy.exposed"):
    """One of a watched pair is among the other's k nearest in its network. `rank` is the lesser one."""

    rank: int


class PrivacyCleared(Link, kw_only=True, tag="privacy.cleared"):
    """A watched pair is no longer exposed, or no longer watched. `rank` is its last."""

    rank: int


class HomeChanged(BaseAlert, kw_only=True, tag="home.changed"):
    """A user's city changed. Everything is null if she no longer has one."""

    city: str | None
    region: str | None
    country: str | None
    lat: float | None
    lon: float | None
    confidence: float | None
    source: Literal["declared", "posts", "inferred"] | None


Alert = TopkChanged | MatchRaised | MatchCleared | PrivacyExposed | PrivacyCleared | HomeChanged
Raised = MatchRaised | PrivacyExposed
TYPES = {str(kind.__struct_config__.tag): kind for kind in get_args(Alert)}

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(Alert).decode
decode_raised = msgspec.json.Decoder(Raised).decode


def cleared(link: Raised) -> Link:
    """The alert that ends a raised match or exposure."""
    kind = MatchCleared if isinstance(link, MatchRaised) else PrivacyCleared
    return kind(**msgspec.structs.asdict(link))


def letter(alert: BaseAlert) -> tuple[str, str, bytes]:
    """The alert as the outbox holds it."""
    return alert.type, alert.user, encode(alert)


def topic_of(alert_type: str) -> str:
    return "alerts." + alert_type.partition(".")[0]
