cmake_minimum_required(VERSION 3.22)
project(uavmec LANGUAGES NONE)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)

# The sources are those of the checkout, also when this folder is linked into another workspace.
file(REAL_PATH "${CMAKE_CURRENT_SOURCE_DIR}" here)
cmake_path(SET checkout NORMALIZE "${here}/../../..")
ament_python_install_package(uavmec PACKAGE_DIR "${checkout}/src/uavmec")
include("${checkout}/build_support/share.cmake")

foreach(pair "uavmec;uavmec.cli.main" "uavmec-node;uavmec.ros.host")
  list(GET pair 0 name)
  list(GET pair 1 module)
  configure_file(executable.in "${name}" @ONLY)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/${name}" DESTINATION lib/uavmec)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/${name}" DESTINATION bin)
endforeach()

ament_package()
