# What one node sends another in one phase.
Bid[] bids
Pressure[] pressures
Admission[] admissions
Grant[] grants
Work[] work
Ack[] acks
Custody[] custodies
Answer[] answers
Receipt[] receipts
Holdings[] holdings
LongestQueue[] longest_queues
Intent[] intents
Beacon[] beacons
Request[] requests
Share[] shares
Telemetry[] telemetry
Recall[] recalls
Command[] commands
Parcel[] parcels
# Read last, so that they follow the messages which they close.
Barrier[] barriers
Ready[] readies
