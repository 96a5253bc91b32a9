"""Volumes: segmenting an image, carrying labels to another scan, and the surfaces of labels."""
