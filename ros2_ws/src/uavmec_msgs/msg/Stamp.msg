# Who sent a message, to whom, and when.
string sender
string recipient  # a node, or the group "terminals" or "uavs"
uint64 boot_id    # drawn anew at each start of the sender
int64 slot
uint64 sequence   # counts the sender's messages since its start
uint8[] auth      # the HMAC of all the rest of the message, if the sender has keys
int64 phase       # of the slot, from 0 to 6
