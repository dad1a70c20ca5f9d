"""One module for each way to compile, each with a class named `Target`, and their helper modules."""
