# What the emulator and all the nodes of one process send each other at one time, while no tool
# listens to the topics that would otherwise carry it. The content is no interface.
uint8[] content  # MessagePack
