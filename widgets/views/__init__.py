"""Views and controls that several panels use."""
