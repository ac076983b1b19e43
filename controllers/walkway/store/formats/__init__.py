"""Other tools' label files. Each format is one module, and is entered in `table`."""
