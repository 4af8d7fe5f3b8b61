"""Which backends exist, and how a name or an array leads to one."""
