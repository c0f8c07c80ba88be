"""The one process that writes state and carries out effects."""
