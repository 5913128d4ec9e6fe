"""The papers' experiments, on data in memory."""
