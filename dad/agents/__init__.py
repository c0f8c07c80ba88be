"""What dad knows about each agent CLI."""
