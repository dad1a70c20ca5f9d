"""`conform-diff check SCRIPT`: runs a script eagerly and compiled, compares the runs, and reduces it."""
