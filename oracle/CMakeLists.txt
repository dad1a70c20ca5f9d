file(GLOB sources CONFIGURE_DEPENDS *.cpp pack/*.cpp reducer/*.cpp causes/*.cpp)
add_library(conform_oracle STATIC ${sources})
target_link_libraries(conform_oracle PUBLIC conform_engine conform_compiler)
