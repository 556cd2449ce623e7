"""The study file: how it is read, what it may hold, and the cells that it describes."""
