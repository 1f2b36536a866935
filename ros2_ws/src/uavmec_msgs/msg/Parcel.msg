# From the ground to a node: an actor, whose size and SHA-256 are in the signed command.
Stamp stamp
string version
uint8[] package
