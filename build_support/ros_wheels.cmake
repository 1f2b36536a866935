# Lets uavmec_msgs build on the community ROS wheels. Given as CMAKE_PROJECT_uavmec_msgs_INCLUDE.

# The wheels' imported Python targets name include folders that they do not ship.
function(uavmec_mend_imported_targets)
  get_directory_property(imported IMPORTED_TARGETS)
  list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
  foreach(target IN LISTS imported)
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
  endforeach()
endfunction()
cmake_language(DEFER CALL uavmec_mend_imported_targets)
