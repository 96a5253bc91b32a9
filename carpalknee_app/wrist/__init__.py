"""The shape and pose model of the wrist, and its fit to fluoroscopy (Chen et al.)."""
