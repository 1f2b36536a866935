"""What uavmec is timed against. Each prints one JSON object, and may need its own environment."""
