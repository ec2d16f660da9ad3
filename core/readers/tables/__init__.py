"""Tables and any other flat records: their files, their columns and their rows."""
