#!/usr/bin/env bash
set -e
source /opt/ros/jazzy/setup.bash
source /opt/uavmec/ros2_ws/install/local_setup.bash
source /opt/uavmec/.venv-jazzy/bin/activate
export AMENT_PREFIX_PATH="$VIRTUAL_ENV:$AMENT_PREFIX_PATH"
# The first line of ros2 names the system's Python, which does not see the environment.
if [ "$1" = ros2 ]; then
  shift
  exec python "$(command -v ros2)" "$@"
fi
exec "$@"
