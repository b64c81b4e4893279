"""A load test of a running server, from the client alone."""
