"""Coming from evalkeep: bringing its projects over, and the settings that `init` writes."""
