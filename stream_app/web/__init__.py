"""What a worker serves over HTTP: probes, a read-only API, and a page with a map. See docs/http.md."""
