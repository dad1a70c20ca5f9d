file(GLOB sources CONFIGURE_DEPENDS *.cpp passes/*.cpp)
add_library(conform_compiler STATIC ${sources})
target_link_libraries(conform_compiler PUBLIC conform_engine)
