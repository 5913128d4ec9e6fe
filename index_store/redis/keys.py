"""Every key of a store. docs/redis.md describes their contents."""

FORMAT = 1


class Keys:
    """Names that end in a colon are prefixes, to which a user's id or a shard's number is added."""

    def __init__(self, namespace: str) -> None:
        self.prefix = p = f"{{{namespace}}}:"

        # Results, for anyone to read.
        self.user = p + "user:"
        self.cells = p + "cells:"
        self.matches = p + "matches:"
        self.home = p + "home:"
        self.homes = p + "homes"

        # What the events said.
        self.posts = p + "posts:"
        self.texts = p + "texts:"
        self.words = p + "words:"
        self.visual = p + "visual:"
        self.deleted = p + "deleted:"
        self.declared = p + "declared"
        self.unlisted = p + "unlisted"
        self.forgotten = p + "forgotten"

        # Who is working, and how far they have come.
        self.meta = p + "meta"
        self.present = p + "present"
        self.owners = p + "owners"
        self.offsets = p + "offsets"
        self.topics = p + "topics"
        self.replayed = p + "replayed"
        self.feed = p + "feed"
        self.leaving = p + "leaving"
        self.positions = p + "positions"
        self.due = p + "due"
        self.outbox = p + "outbox:"
        self.outbox_bytes = p + "outbox-bytes"

    def topk(self, measure: str) -> str:
        return f"{self.prefix}topk:{measure}:"

    def links(self, measure: str) -> str:
        """A hash for each shard: its users' raised matches and exposures."""
        return f"{self.prefix}links:{measure}:"

    def edges(self, relation: str) -> str:
        """A hash for each user: whom she follows or watches, or once did."""
        return f"{self.prefix}{relation}:"

    def edges_to(self, relation: str) -> str:
        """A set for each user: whose hashes name her."""
        return f"{self.prefix}{relation}-to:"

    def edge_owners(self, relation: str) -> str:
        """One set: who has such a hash."""
        return f"{self.prefix}{relation}"
