embed_files(check_package python/ conform_check/*.py)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(conform_check OBJECT ${sources} ${CMAKE_CURRENT_BINARY_DIR}/check_package.cpp)
target_link_libraries(conform_check PRIVATE conform_fuzz)
