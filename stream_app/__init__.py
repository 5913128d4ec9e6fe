"""The stream processor around `index_store`: events in, stages, alerts out, and the command line."""
