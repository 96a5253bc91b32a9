"""From a cohort's scans to the shape and pose models."""
