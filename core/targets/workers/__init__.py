"""Scripts that run in a target's own interpreter, and so import nothing of ours."""
