"""What the two ends of a terminal's action agree on."""

from rclpy.qos import QoSProfile

ACTION = "run_job"
FEEDBACK_S = 2.0  # at the longest, so that a client can tell a terminal that has died
JOB_QOS = QoSProfile(depth=2000)  # the usual 10 would lose a burst of goals
