"""The synthetic knee and wrist, and simulated scans and runs of them."""
