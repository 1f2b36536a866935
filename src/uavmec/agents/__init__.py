"""The nodes' logic: state machines that take messages and a time, and return messages.

Nothing here has a clock, a socket or ROS. docs/protocol.md describes the slot.
"""
