"""The panels for segmenting scans and training wrist models."""
