"""The control laws and Neural Fitted Q: arrays in, arrays out."""
