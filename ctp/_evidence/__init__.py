"""What a backend can do: the manifest of operations, and the probes that try them."""
