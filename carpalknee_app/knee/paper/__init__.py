"""The knee paper's enlargement, its baselines and its tests."""
