# embed_files(FUNCTION PREFIX PATTERN...) writes FUNCTION.cpp in the current build folder. The function returns
# the files of the current source folder that match the patterns, with PREFIX before each path.
function(embed_files EMBEDDED_FUNCTION prefix)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(EMBEDDED_FILES "")
  foreach(path IN LISTS files)
    file(READ ${path} text)
    string(APPEND EMBEDDED_FILES "      {\"${prefix}${path}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${EMBEDDED_FUNCTION}.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/engine/targets/embedded.cpp.in ${source} @ONLY)
  set_property(SOURCE ${source} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
