add_subdirectory(check)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(conform-diff ${sources})
target_link_libraries(conform-diff PRIVATE conform_check conform_fuzz Boost::program_options)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS CONFORM_VERSION="${PROJECT_VERSION}")
