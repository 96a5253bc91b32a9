"""The panels of a wrist's review."""
