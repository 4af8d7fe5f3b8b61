"""Moving arrays between backends: exact, or an error.

There are three routes, and `moves` chooses among them. Within a library, the library moves the
array. Between two libraries on one accelerator, DLPack hands it over. Everything else meets as a
NumPy view of host memory, which the target shares if it safely can, and otherwise copies once.
"""
