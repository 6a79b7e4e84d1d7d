"""What ./dev is made of. All but with_rattler needs only the standard library."""
