"""Generated users, for the demo, the tests and the benchmarks. The cities are real; nobody in them is.

A person has a home, a few haunts of her own, and favourites among her city's venues, whose popularity is
heavy-tailed and which crowd into districts. The constants are set so that a city is as dense as Gowalla's
New York (tests/test_generate.py compares them). More users make more cities, not denser ones.
"""

import functools
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator
from numpy.typing import NDArray
from pyarrow import csv
from scipy.spatial import KDTree

from index_store.arrays import Bools, Floats, Ints
from index_store.errors import GeokinError
from index_store.homes.cities import atlas
from index_store.places import degrees
from index_store.sphere import RADIUS_KM

START = 1_735_689_600_000_000  # 2025-01-01, in microseconds
SPAN = 365 * 86_400_000_000
KM_PER_DEGREE = RADIUS_KM * math.pi / 180

# Places
APART_KM = 80  # between cities, at least
DISTRICTS = 60  # per city
CITY_KM, DISTRICT_KM, HOME_KM, HAUNT_KM = 4.0, 0.45, 1.5, 0.6  # typical distances from what each lies around
VENUES_PER_USER = 3
TOP_VENUES = 10  # Popularity falls as 1 / (rank + TOP_VENUES).
HAUNTS = 4  # the first is the home itself

# People
ACTIVITY_SPREAD = 1.7  # of the logarithm of a user's number of posts
HAUNT_SHARE, FAVOURITE_SHARE, TRIP_SHARE = 0.08, 0.3, 0.02  # of posts; the rest try any venue in town
FAVOURITES = 30
LOCAL_HABIT = (0.5, 1.5)  # the beta distribution of a person's share of venues in her own district
SECOND_ACCOUNT_SHARE, DECLARED_SHARE = 0.02, 0.3  # of users

# Follows
CIRCLE = 5  # A city's people stand in a ring, and friendship falls as 1 / (steps apart + CIRCLE).
MUTUAL_SHARE, DISTANT_SHARE, CELEBRITY_SHARE = 0.55, 0.15, 0.08  # of ties

PHRASES = ["coffee at", "lunch at", "back at", "late night at", "meeting friends at", "rainy day at"]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


@dataclass(frozen=True)
class World:
    """Users are indices into `names`. Posts are in time order, and their times are distinct.

    Each row of `second_accounts` is two users who are one person. `declared` marks who has told her home.
    """

    names: list[str]
    post_user: Ints
    post_time: Ints  # epoch microseconds
    post_lat: Floats
    post_lon: Floats
    post_text: list[str] | None
    follower: Ints
    followee: Ints
    home_lat: Floats
    home_lon: Floats
    declared: Bools
    second_accounts: Ints

    def write_csv(self, folder: str | Path) -> None:
        """Write posts.csv, follows.csv and homes.csv, the last with the declared homes only."""
        names, declared = pa.array(self.names), np.flatnonzero(self.declared)
        tables = {
            "posts": {
                "user": names.take(self.post_user),
                "time": _rfc3339(self.post_time),
                "lat": self.post_lat,
                "lon": self.post_lon,
                **({} if self.post_text is None else {"text": self.post_text}),
            },
            "follows": {"follower": names.take(self.follower), "followee": names.take(self.followee)},
            "homes": {
                "user": names.take(declared),
                "lat": self.home_lat[declared],
                "lon": self.home_lon[declared],
            },
        }
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, columns in tables.items():
            csv.write_csv(pa.table(columns), Path(folder, f"{name}.csv"))


def generate(
    users: int,
    posts_per_user: float = 20,
    *,
    seed: int = 0,
    city_size: int = 5000,
    follows_per_user: float = 10,
    texts: bool = False,
) -> World:
    """The same arguments give the same world. The two rates are means, and `city_size` is at most.

    There are `users * posts_per_user` posts, at least one for each user if that many allow it. Follows come
    out a few percent under their rate, as repeats are dropped. Texts change nothing else.
    """
    if users < 1 or city_size < 1 or not (posts_per_user >= 0 and follows_per_user >= 0):
        raise GeokinError("to generate users, give at least 1 user, a city size of 1, and rates of 0 or more")
    cities = -(-users // city_size)
    if cities > len(_cities()):
        raise GeokinError(f"that takes {cities} cities and there are {len(_cities())}: raise the city size")
    rng = np.random.default_rng(seed)
    people = _People.draw(rng, users, cities)
    town = _Map.draw(rng, people)
    post_user = _posters(rng, users, round(users * posts_per_user))
    spot = town.visits(rng, people, people.person[post_user])
    gaps = rng.exponential(SPAN / max(len(post_user), 1), len(post_user)).astype(np.int64) + 1
    follower, followee = _follows(rng, people, follows_per_user)
    home = town.first_haunt + HAUNTS * people.person
    second = np.flatnonzero(people.person != np.arange(users))
    return World(
        names=[f"sim-{user:0{len(str(users - 1))}}" for user in range(users)],
        post_user=post_user,
        post_time=START + np.cumsum(gaps),
        post_lat=town.lat[spot],
        post_lon=town.lon[spot],
        follower=follower,
        followee=followee,
        home_lat=town.lat[home],
        home_lon=town.lon[home],
        declared=rng.random(users) < DECLARED_SHARE,
        second_accounts=np.column_stack([people.person[second], second]),
        post_text=_texts(rng, town.district[spot]) if texts else None,
    )


@dataclass(frozen=True)
class _People:
    """Users are dealt to the cities in turn, so user u lives in city `u % cities`."""

    users: int
    cities: int
    person: Ints  # each user's first account

    @classmethod
    def draw(cls, rng: Generator, users: int, cities: int) -> "_People":
        half = users // (2 * cities) * cities
        first = rng.choice(half, min(half, round(users * SECOND_ACCOUNT_SHARE)), replace=False)
        person = np.arange(users)
        person[first + half] = first
        return cls(users, cities, person)


@dataclass(frozen=True)
class _Map:
    """Every spot that can be posted from: each city's venues, most popular first, then each user's haunts.

    Venues are dealt to their city's districts in turn.
    """

    lat: Floats
    lon: Floats
    district: Ints
    venues: int  # per city
    first_haunt: int

    @classmethod
    def draw(cls, rng: Generator, people: _People) -> "_Map":
        cities = people.cities
        venues = math.ceil(people.users / cities * VENUES_PER_USER / DISTRICTS) * DISTRICTS
        offsets = _scatter(rng, cities * DISTRICTS, CITY_KM).reshape(cities, DISTRICTS)
        # The busiest districts are the most central.
        districts = np.take_along_axis(offsets, np.abs(offsets).argsort(axis=1), axis=1).ravel()
        first = cities * venues
        of_venue = np.arange(first) // venues * DISTRICTS + np.arange(first) % DISTRICTS
        of_home = np.arange(people.users) % cities * DISTRICTS + _rank(
            rng.random(people.users), DISTRICTS, 10
        )
        shops = districts[of_venue] + _scatter(rng, first, DISTRICT_KM)
        homes = districts[of_home] + _scatter(rng, people.users, HOME_KM)
        haunts = _scatter(rng, people.users * HAUNTS, HAUNT_KM).reshape(-1, HAUNTS)
        haunts[:, 0] = 0
        km = np.concatenate([shops, (homes[:, None] + haunts).ravel()])
        district = np.concatenate([of_venue, np.repeat(of_home, HAUNTS)])
        lat, lon = (centre[district // DISTRICTS] for centre in degrees(atlas().places[_cities()[:cities]]))
        lon = (lon + km.real / (KM_PER_DEGREE * np.cos(np.radians(lat))) + 180) % 360 - 180
        return cls((lat + km.imag / KM_PER_DEGREE).round(7), lon.round(7), district, venues, first)

    def visits(self, rng: Generator, people: _People, person: Ints) -> Ints:
        """The spot of one post by each of `person`."""
        kind, choice = rng.random(len(person), np.float32), rng.random(len(person))
        city = person % people.cities
        favourite = np.flatnonzero(kind < FAVOURITE_SHARE)
        # A favourite is a stored random number, so the same one always picks the same venue.
        tastes = rng.random((people.users, FAVOURITES), np.float32)
        choice[favourite] = tastes[person[favourite], _rank(choice[favourite], FAVOURITES, 1)]
        trip = np.flatnonzero((kind >= FAVOURITE_SHARE) & (kind < FAVOURITE_SHARE + TRIP_SHARE))
        city[trip] = _rank(rng.random(people.users), people.cities, 3)[person[trip]]
        venue = _rank(choice, self.venues, TOP_VENUES)
        # Some keep to their own district more than others. The choice decides, so that favourites hold.
        local = np.flatnonzero(choice * 1000 % 1 < rng.beta(*LOCAL_HABIT, people.users)[person])
        own = self.district[self.first_haunt :: HAUNTS] % DISTRICTS
        venue[local] += own[person[local]] - venue[local] % DISTRICTS
        spot = city * self.venues + venue
        haunt = np.flatnonzero(kind >= 1 - HAUNT_SHARE)
        spot[haunt] = self.first_haunt + HAUNTS * person[haunt] + _rank(choice[haunt], HAUNTS, 1)
        return spot


@functools.cache
def _cities() -> Ints:
    """The atlas's cities from the largest down, less those that would crowd a larger one."""
    near = KDTree(atlas().points).query_pairs(APART_KM / RADIUS_KM, output_type="ndarray")
    return np.setdiff1d(np.arange(len(atlas())), near[:, 1])


def _rank(uniform: Floats, size: int, head: float) -> Ints:
    """Turn uniform numbers into ranks under `size`, each about as likely as 1 / (rank + head)."""
    ranks: Floats = head * np.expm1(uniform * np.log1p(size / head))
    return ranks.astype(np.int64).clip(max=size - 1)


def _scatter(rng: Generator, count: int, km: float) -> NDArray[np.complex128]:
    """Offsets, as km east + i km north, in any direction and with a median length of `km`."""
    lengths = km * rng.lognormal(0, 0.7, count).clip(max=6)
    return np.asarray(lengths * np.exp(2j * np.pi * rng.random(count)))


def _posters(rng: Generator, users: int, posts: int) -> Ints:
    """The user of each post, in random order."""
    least = min(posts // users, 1)
    activity = rng.lognormal(0, ACTIVITY_SPREAD, users)
    counts = least + rng.multinomial(posts - least * users, activity / activity.sum())
    return rng.permutation(np.repeat(np.arange(users), counts))


def _follows(rng: Generator, people: _People, per_user: float) -> tuple[Ints, Ints]:
    """Distinct follows, by follower. Most friends are near in the ring, so they have friends in common."""
    users, cities = people.users, people.cities
    ties = round(users * per_user / (1 + MUTUAL_SHARE * (1 - CELEBRITY_SHARE)))
    sociable = rng.lognormal(0, 0.9, users)
    a = np.repeat(np.arange(users), rng.multinomial(ties, sociable / sociable.sum()))
    residents = (users - a % cities + cities - 1) // cities
    steps = 1 + _rank(rng.random(ties), max(users // cities // 2, 1), max(CIRCLE, per_user))
    steps *= rng.choice([-1, 1], ties)
    b = (people.person[a] // cities + steps) % residents * cities + a % cities
    kind = rng.random(ties)
    distant, fan = kind < DISTANT_SHARE, kind >= 1 - CELEBRITY_SHARE
    b[distant] = rng.integers(users, size=distant.sum())
    b[fan] = rng.permutation(users)[_rank(rng.random(fan.sum()), users // 200 + 1, 1)]
    mutual = ~fan & (rng.random(ties) < MUTUAL_SHARE)
    pairs = np.sort(np.concatenate([(a * users + b)[a != b], (b * users + a)[mutual & (a != b)]]))
    return np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], users)


def _texts(rng: Generator, district: Ints) -> list[str]:
    """A common phrase, the made-up name of the post's district, and now and then its city as a hashtag."""
    cities = int(district.max(initial=0)) // DISTRICTS + 1
    names = ["".join(parts) for parts in rng.choice(SYLLABLES, (cities * DISTRICTS, 4)).tolist()]
    tags = ["", *(" #" + "".join(filter(str.isalnum, atlas()[city].name)) for city in _cities()[:cities])]
    parts = (
        pa.array([f"{phrase} " for phrase in PHRASES]).take(rng.integers(len(PHRASES), size=len(district))),
        pa.array(names).take(district),
        pa.array(tags).take((district // DISTRICTS + 1) * (rng.random(len(district)) < 0.2)),
    )
    return list(pc.binary_join_element_wise(*parts, "").to_pylist())


def _rfc3339(times: Ints) -> "pa.Array":
    """Arrow's own cast is many times quicker than its strftime, but puts a space before the hour."""
    text = pa.array(times, pa.timestamp("us")).cast(pa.large_string())
    return pc.binary_replace_slice(pc.binary_replace_slice(text, 10, 11, "T"), 26, 26, "Z")
