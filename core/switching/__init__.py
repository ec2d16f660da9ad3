"""Coming from evalkeep: its projects, its settings and its example files."""
