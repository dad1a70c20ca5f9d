file(GLOB sources CONFIGURE_DEPENDS verdict/*.cpp reducer/*.cpp causes/*.cpp findings/*.cpp)
add_library(conform_oracle STATIC ${sources})
target_link_libraries(conform_oracle PUBLIC conform_engine conform_compiler conform_targets)
