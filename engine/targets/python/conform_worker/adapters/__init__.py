"""One module for each way to compile, with a class named `Target`."""
