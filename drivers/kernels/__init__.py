"""What numba kernels are written with: the decorator, its cache, and SIMD lanes."""
