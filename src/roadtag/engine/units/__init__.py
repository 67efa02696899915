"""Teams of several kinds: travel by road length, drones and radio."""
