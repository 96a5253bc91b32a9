"""A project as plain data: one patient, and any number of studies."""
