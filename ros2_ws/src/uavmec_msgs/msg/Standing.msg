# A node's word on its policy versions.
uint64 counter    # of the command that it obeys, or 0 if it has heard none since its start
int64 until_slot  # when that command's trial lapses
string[] held     # the versions of that command which it can run
Fault[] faults
bool shadowed     # it ran the candidate in this slot, without obeying it
string refusal    # why it last refused a command or a parcel
