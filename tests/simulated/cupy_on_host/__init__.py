"""A stand-in for a GPU, on which the real CuPy computes. `../with_cupy.py` runs Python on it.

CuPy writes the source of most of its kernels while it runs. Here g++ compiles that source, and the
CPU runs it. So all of CuPy's Python and Cython is real, and so are its elementwise, reduction, scan
and indexing kernels, with their complex and float16 headers.

    build.py       installs the pinned CuPy, and compiles `device` and `include`, into a cache
    startup/       what each Python process runs first, to put the parts below in place
    bindings.py    points CuPy's calls of CUDA at `device`
    kernels.py     compiles a kernel; `any_rank.py` first makes it serve more calls
    thrust.py, cublas.py, solvers.py    what NVIDIA ships compiled, for which NumPy answers
    device/        CUDA's driver and runtime, for one device whose memory is the host's
    include/       what CUDA's compiler gives to every kernel

It finds faults in ctp and in CuPy. It validates no hardware, because it cannot show these:

- The values of sorts, floating-point products, factorisations and Fourier transforms. CuPy checks
  the arguments and allocates the results, and NumPy fills them. cuSPARSE and cuRAND are absent.
- CUB, with which CuPy reduces and scans contiguous memory by default. It is switched off.
- A GPU's last bits. The maths library is the host's, and no multiplication is fused with an
  addition. A cast out of range gives what x86 gives.
- Every subnormal float32 that CuPy would count as zero: a kernel that also has doubles keeps them.
- The index arithmetic of CuPy's `CArray`, in the kernels that `any_rank.py` rewrites.
- Streams, races, a second device, a read of device memory by the host, and speed.

An error that says "stand-in" or "NOT_SUPPORTED" is a gap here, and no fault of ctp's or CuPy's.
"""
