"""The layout of the reports' pages."""
