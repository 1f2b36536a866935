# The start of a leg of a job's way.
string leg
string node
int64 tick
