file(GLOB sources CONFIGURE_DEPENDS tensor/*.cpp program/*.cpp ops/*.cpp ops/*/*.cpp eager/*.cpp)
add_library(conform_engine STATIC ${sources})
target_link_libraries(conform_engine PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE Eigen3::Eigen)

foreach(folder compiler targets)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
