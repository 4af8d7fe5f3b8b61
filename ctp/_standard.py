"""`Namespace` at run time. Its members are in the stub beside this file."""


class Namespace:
    """What `ctp.namespace` returns, for annotations: the Array API standard as a type."""
