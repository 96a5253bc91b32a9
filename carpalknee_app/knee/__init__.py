"""A patient's own statistical model of knee flexion (Constantinescu et al.)."""
