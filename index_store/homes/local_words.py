"""Local words: those that the known users of one city use far more than chance would have it."""

import numpy as np
from scipy.sparse import csr_array, hstack

from index_store.arrays import Ints32
from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY, Evidence
from index_store.homes.graph import row_of_entries, with_values
from index_store.homes.votes import Votes, gather, own_votes

_LOCAL_ODDS = 0.3  # that a word is local, before seeing who uses it
_PULLS = (0.05, 0.15, 0.4, 0.8)  # shares of a local word's users that its city may account for
_SMALL_CITY = (
    0.002  # added to a city's share of all words, so that one author cannot make a town look certain
)
_FAINT = 0.1  # log-odds under which a word is no evidence
_CITIES = 2  # that one word may point to


def shared_words(evidence: Evidence) -> csr_array:
    """Users by words, of text and of images alike, less the words that only one user has."""
    words = hstack([evidence.text, evidence.visual], format="csr")
    return words[:, np.flatnonzero(np.bincount(words.indices) > 1)]


def word_votes(uses: csr_array, known: Ints32) -> Votes:
    """For each word, the log-odds that using it adds to a city. `uses` is 1 where a user has a word.

    A word is either spread like all words, or local: one city pulls in a share of its users. Weighing
    these by Bayes' rule trusts a rare word a little, and a common one only if it is clearly lopsided.
    """
    users = np.flatnonzero(known != NO_CITY)
    homes = csr_array((np.ones(len(users)), (known[users], users)), shape=(len(atlas()), len(known)))
    counts = (homes @ uses).T.tocsr()  # words by cities
    word, there = row_of_entries(counts), counts.data
    everywhere = np.bincount(word, there)[word]
    usual = np.bincount(counts.indices, there)[counts.indices] / there.sum()

    odds, pulled = np.zeros(len(word)), np.zeros(len(word))
    for pull in _PULLS:
        fit = there * np.log1p(pull / (1 - pull) / usual) + everywhere * np.log1p(-pull)
        local = np.exp(np.minimum(fit, 600)) * usual * (_LOCAL_ODDS / len(_PULLS))
        odds += local
        pulled += local * pull
    pulled /= 1 + np.bincount(word, odds)[word]
    lift = np.log1p(pulled / (usual + _SMALL_CITY) / (1 - np.bincount(word, pulled)[word]))
    cities = own_votes(np.arange(len(atlas()), dtype=np.int32))
    return gather(with_values(counts, lift * (lift >= _FAINT)), cities, width=_CITIES)
