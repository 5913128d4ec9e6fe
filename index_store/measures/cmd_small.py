"""`cmd-small`: the mean km from the smaller set's posts to the larger's centre (Kanza et al., 4.2)."""

from index_store.measures._centres import to_centre
from index_store.measures._sides import SMALL

MEASURE = to_centre(SMALL)
