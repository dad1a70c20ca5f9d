# The workers' Python package and the target files are compiled into the library, so that the binary needs
# nothing beside it and the interpreter needs nothing of ours.
include(embed.cmake)
embed_files(embedded_files "" python/*.py files/*.json)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(conform_targets STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
target_link_libraries(conform_targets PUBLIC conform_engine $<TARGET_NAME_IF_EXISTS:conform_compiler>)
