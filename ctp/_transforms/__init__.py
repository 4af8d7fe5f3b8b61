"""Compiling, differentiating, batching and looping, by each library's own means."""
