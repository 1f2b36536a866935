# A station's answer to a request, in multiples of a UAV's own part.
Stamp stamp
float64 band
float64 cpu
