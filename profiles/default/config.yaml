# Settings for every run from this folder.
rerun-incomplete: true
