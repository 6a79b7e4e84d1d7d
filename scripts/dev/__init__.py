"""What ./dev is made of. It runs on the system's Python, and imports only the standard library."""
