"""Neural networks: defined once, trained in JAX, and saved and run as ONNX."""
