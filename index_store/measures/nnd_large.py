"""`nnd-large`: the mean km from the larger set's posts to the smaller's nearest (Kanza et al., 4.4)."""

from index_store.measures._neighbours import to_nearest
from index_store.measures._sides import LARGE

MEASURE = to_nearest(LARGE)
