"""Other machines, reached over asyncssh."""
