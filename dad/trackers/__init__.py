"""Issue trackers and code hosts."""
