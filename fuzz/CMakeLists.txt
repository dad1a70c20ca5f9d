add_subdirectory(generator)

file(GLOB sources CONFIGURE_DEPENDS campaign/*.cpp mutator/*.cpp)
add_library(conform_fuzz STATIC ${sources})
target_link_libraries(conform_fuzz PUBLIC conform_generator conform_oracle conform_reports conform_targets
                                          Threads::Threads)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/libfuzzer/CMakeLists.txt)
  add_subdirectory(libfuzzer)
endif()
