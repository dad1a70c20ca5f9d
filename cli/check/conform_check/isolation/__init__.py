"""Keeps the runs of a user's script from changing the user's files. docs/check.md describes the result.

There are two sandboxes. `namespaces` gives each run a copy-on-write view of all files. `restricted` is for
machines that refuse namespaces: it denies writes with Landlock, and redirects those that it can.
"""
