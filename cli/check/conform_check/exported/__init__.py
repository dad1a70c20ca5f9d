"""Compares exported models with the eager models that they were made from.

Every run really exports, and the script always gets the exported model's own results. Each call of it is
also an event (calls.py). In the compiled run the event holds the exported model's results, and in an eager
run those of a copy of the model, which was taken when it was exported (reference.py). The other modules
follow a model through each framework's exporters, files and runtimes (following.py has what they share).
"""
