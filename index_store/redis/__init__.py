"""The store: what geokin keeps in Redis, and how it is read and written."""
