"""Finds where a compiler goes wrong, by running its own intermediate graphs on the real inputs."""
