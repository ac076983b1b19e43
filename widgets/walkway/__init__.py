"""The Walkway panel."""
