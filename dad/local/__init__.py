"""What works with no daemon."""
