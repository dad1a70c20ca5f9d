find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(conform_reports STATIC ${sources})
target_include_directories(conform_reports SYSTEM PRIVATE ${MUSTACHE_INCLUDE_DIR})
target_link_libraries(conform_reports PUBLIC conform_oracle conform_targets conform_engine)
