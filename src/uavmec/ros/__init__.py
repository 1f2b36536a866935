"""Thin ROS 2 nodes round the agents, and the description of a swarm's processes."""
