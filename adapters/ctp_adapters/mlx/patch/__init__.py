"""What `ctp.patch("mlx")` adds: views, safe buffers, shared threads and the standard's members.

`members` lists it all. The namespace takes a few functions from here, which do nothing more than
MLX's own while the patch is not in force.
"""
