"""One run in one folder: its lock, its files, and what ties its plan to Snakemake."""
