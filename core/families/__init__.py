"""From failures to families: signatures, grouping, placement and the map. No storage."""
