"""From files in any known format to records in the native one."""
