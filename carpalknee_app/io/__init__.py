"""Readers and writers: each outside format, and the project file."""
