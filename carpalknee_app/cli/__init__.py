"""The command line. It holds no science: it calls workflows."""
