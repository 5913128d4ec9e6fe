"""How homes are predicted. Imports nothing heavy, because settings read their defaults here."""

from dataclasses import dataclass
from typing import Literal, get_args

from index_store.errors import GeokinError

Method = Literal["default", "paper"]


@dataclass(frozen=True, slots=True)
class Options:
    """The default method fits its own weights; `alpha`, `beta` and `sigma` steer the paper's."""

    method: Method = "default"
    alpha: float = 0.5  # content's share of proximity, against common friends (Xu's equation 5)
    beta: float = 0.5  # text's share of content, against visual words (equation 1)
    sigma: float = 0.5  # the smaller, the more a close friend outweighs a distant one (equation 7)

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise GeokinError(f"unknown method for homes {self.method!r}: expected default or paper")
        for name, share in (("alpha", self.alpha), ("beta", self.beta)):
            if not 0 <= share <= 1:
                raise GeokinError(f"{name} is {share}: expected 0 to 1")
        if not self.sigma >= 0.05:  # any less, and the weight of a friend with nothing in common underflows
            raise GeokinError(f"sigma is {self.sigma}: expected 0.05 or more")
