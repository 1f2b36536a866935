# The pip build. With a system ROS, colcon builds ros2_ws instead.
cmake_minimum_required(VERSION 3.22)
project(uavmec LANGUAGES NONE)

include(build_support/share.cmake)
# These two let `ros2 launch uavmec` find a pip install.
file(TOUCH "${CMAKE_BINARY_DIR}/uavmec")
install(FILES "${CMAKE_BINARY_DIR}/uavmec" DESTINATION share/ament_index/resource_index/packages)
install(FILES ros2_ws/src/uavmec/package.xml DESTINATION share/uavmec)

execute_process(
  COMMAND "${Python3_EXECUTABLE}" "${CMAKE_SOURCE_DIR}/build_support/ros_wheels.py"
  OUTPUT_VARIABLE ros_prefix
  OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY
)
if(ros_prefix)
  list(PREPEND CMAKE_PREFIX_PATH "${ros_prefix}")
  set(ENV{AMENT_PREFIX_PATH} "${ros_prefix}")
  set(BUILD_TESTING OFF CACHE BOOL "")
  set(PYTHON_INSTALL_DIR "${SKBUILD_PLATLIB_DIR}" CACHE INTERNAL "")
  set(CMAKE_PROJECT_uavmec_msgs_INCLUDE "${CMAKE_SOURCE_DIR}/build_support/ros_wheels.cmake")
  add_subdirectory(ros2_ws/src/uavmec_msgs)
endif()
