"""`cmd-large`: the mean km from the larger set's posts to the smaller's centre (Kanza et al., 4.2)."""

from index_store.measures._centres import to_centre
from index_store.measures._sides import LARGE

MEASURE = to_centre(LARGE)
