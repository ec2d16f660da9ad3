"""Files that exports are made from."""
