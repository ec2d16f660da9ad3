"""Users' own queries, over stable views of a copy of the project."""
