file(GLOB sources CONFIGURE_DEPENDS support/*.cpp tensor/*.cpp program/*.cpp ops/*.cpp ops/*/*.cpp eager/*.cpp)
add_library(conform_engine STATIC ${sources})
target_link_libraries(conform_engine PUBLIC $<IF:$<BOOL:${SKBUILD}>,fmt::fmt-header-only,fmt::fmt>
                                            Boost::headers nlohmann_json::nlohmann_json PRIVATE Eigen3::Eigen)

# Each family gives its own meaning to short names such as `torch` and `kAll`.
file(GLOB families ops/families/*.cpp)
set_source_files_properties(${families} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(compiler)
add_subdirectory(targets)
