"""The window. It holds no science: it calls workflows."""
