"""Loading, copying and hashing the Python that users hand in."""
