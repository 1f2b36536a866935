"""MAVLink, and the vehicles behind it."""
