"""The deck's tmux server, and the frame around the sidebar."""
