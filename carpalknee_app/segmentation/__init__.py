"""Labelling the bones of any joint in a scan: from strokes, or carried from another scan."""
