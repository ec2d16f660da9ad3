"""Two runs side by side: cases, families, metrics, and the verdict."""
