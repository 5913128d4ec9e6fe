"""Exact top-k search, and the lists that it keeps current."""
