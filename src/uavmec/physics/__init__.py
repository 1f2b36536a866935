"""The model's equations as small pure functions, shared by the simulator and the nodes.

H1… cite Huo et al., G1… cite Gu et al. (see docs/model.md). Mb is 10^6 bits.
"""
