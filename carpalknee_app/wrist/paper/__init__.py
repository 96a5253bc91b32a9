"""The wrist paper's own method, and its tests."""
