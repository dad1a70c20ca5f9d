# The workers' Python package and the target files are compiled into the library, so that the binary needs
# nothing beside it and the interpreter needs nothing of ours.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/*.py files/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
set(EMBEDDED_FILES "")
foreach(path IN LISTS files)
  file(READ ${path} text)
  string(APPEND EMBEDDED_FILES "      {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
configure_file(embedded.cpp.in embedded.cpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(conform_targets STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
target_link_libraries(conform_targets PUBLIC conform_engine $<TARGET_NAME_IF_EXISTS:conform_compiler>)
