"""Times each feature through each interface, beside its peer. `make bench` runs it."""
