"""The homes that need no inference: declared, or plain from a user's own posts."""

import numpy as np

from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY, Evidence, Homes, Source
from index_store.updates import NOWHERE

MIN_POSTS = 5
MIN_SHARE = 0.6  # over a half, so at most one city qualifies


def known_homes(evidence: Evidence) -> Homes:
    """A declared home, or else the city that holds 60% or more of five or more located posts.

    The confidence of the latter is the chance that her next post is there too, by the rule of succession.
    """
    users = evidence.users
    homes = Homes(np.full(users, NO_CITY, np.int32), np.zeros(users), np.zeros(users, np.uint8))

    places, place_of_post = np.unique(evidence.post_places, return_inverse=True)
    visits = evidence.post_owners.astype(np.int64) * len(atlas()) + atlas().at(places)[place_of_post]
    visits, there = np.unique(visits, return_counts=True)
    owners, cities = np.divmod(visits, len(atlas()))
    posts = np.bincount(evidence.post_owners, minlength=users)[owners]
    clear = (posts >= MIN_POSTS) & (there / posts >= MIN_SHARE)
    homes.city[owners[clear]] = cities[clear]
    homes.confidence[owners[clear]] = (there[clear] + 1) / (posts[clear] + 2)
    homes.source[owners[clear]] = Source.POSTS

    declared = evidence.declared != NOWHERE
    homes.city[declared] = atlas().at(evidence.declared[declared])
    homes.confidence[declared] = 1.0
    homes.source[declared] = Source.DECLARED
    return homes
