file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(conform_generator STATIC ${sources})
target_link_libraries(conform_generator PUBLIC conform_engine)
