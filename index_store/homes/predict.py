"""Everyone's home, from the evidence."""

import numpy as np

from index_store.homes import paper, rerank
from index_store.homes.evidence import NO_CITY, Evidence, Homes, Source
from index_store.homes.known import known_homes
from index_store.homes.options import Options


def predict(evidence: Evidence, options: Options) -> Homes:
    """Known homes as they are, and a city for each user whom friends or words tie to a known home.

    The same evidence gives the same homes.
    """
    homes = known_homes(evidence)
    unknown = np.flatnonzero(homes.city == NO_CITY)
    if 0 < len(unknown) < evidence.users:
        if options.method == "paper":
            cities, confidence = paper.infer(evidence, homes.city, unknown, options)
        else:
            cities, confidence = rerank.infer(evidence, homes.city, unknown)
        homes.city[unknown], homes.confidence[unknown] = cities, confidence
        homes.source[unknown[cities != NO_CITY]] = Source.INFERRED
    return homes
