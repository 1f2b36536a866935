# What both the wheel and the ament package put under share/uavmec.
set(root "${CMAKE_CURRENT_LIST_DIR}/..")
install(
  DIRECTORY "${root}/launch" "${root}/models" "${root}/sim"
  DESTINATION share/uavmec
  PATTERN __pycache__ EXCLUDE
)
