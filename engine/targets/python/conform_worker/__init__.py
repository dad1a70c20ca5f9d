"""Runs programs inside a framework. It needs only the standard library, NumPy and the framework."""
