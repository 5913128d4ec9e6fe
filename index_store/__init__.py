"""Profiles, measures, search and their store. Knows nothing of Kafka; only `redis/` does I/O."""
