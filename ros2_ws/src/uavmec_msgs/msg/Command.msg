# From the ground to a node: which versions to run, and when.
Stamp stamp
uint8[] content      # an Ed25519 signature, then the directive as JSON
uint8[] successions  # each of the ground's later keys, signed by the one before
