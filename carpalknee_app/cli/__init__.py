"""The command line. It holds no science: it calls workflows.

Each command is one function, whose signature gives its options and whose docstring gives its help. It imports its
workflows only once it runs, so that help and mistakes are answered without loading NumPy.
"""
