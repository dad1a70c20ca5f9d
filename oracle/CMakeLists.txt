file(GLOB sources CONFIGURE_DEPENDS *.cpp pack/*.cpp reducer/*.cpp)
add_library(conform_oracle STATIC ${sources})
target_link_libraries(conform_oracle PUBLIC conform_engine)
