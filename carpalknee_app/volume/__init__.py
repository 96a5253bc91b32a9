"""Volumes: from label maps to surfaces."""
