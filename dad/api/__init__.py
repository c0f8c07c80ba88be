"""Every method that the daemon serves, declared once."""
