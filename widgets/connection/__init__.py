"""The Connection panel."""
