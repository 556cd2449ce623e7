"""Stored tables to plots. `catalogue` and `palette` are light; `render` imports Matplotlib."""
