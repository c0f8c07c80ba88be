"""The files that users edit."""
