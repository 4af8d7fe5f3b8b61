"""What `ctp.extra` and `ctp.special` are built from."""
