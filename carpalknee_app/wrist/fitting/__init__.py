"""Fitting the models to the frames of a run."""
