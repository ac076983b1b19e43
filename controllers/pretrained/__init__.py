"""Networks that others have trained: fetched, checked, converted to ONNX and run, for every job."""
