"""`nnd-small`: the mean km from the smaller set's posts to the larger's nearest (Kanza et al., 4.4)."""

from index_store.measures._neighbours import to_nearest
from index_store.measures._sides import SMALL

MEASURE = to_nearest(SMALL)
