cmake_minimum_required(VERSION 3.22)
project(conform-diff VERSION 0.4.0 LANGUAGES CXX)

option(CONFORM_TESTS "Build the tests and benchmarks" OFF)
option(CONFORM_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# For CMAKE_UNITY_BUILD, which the scripts switch on. It needs file-local names to be unique in a library.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# A wheel's binary needs nothing on the machine but the C library.
if(SKBUILD)
  set(Boost_USE_STATIC_LIBS ON)
  add_link_options(-static-libstdc++ -static-libgcc)
endif()
find_package(Boost 1.74 REQUIRED COMPONENTS program_options)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)

# Records are written with designated initializers that leave most fields at their defaults.
# Contracted multiply-adds would make the reference's values depend on the host.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    $<$<BOOL:${CONFORM_WERROR}>:-Werror>)
# GCC 12 sees overlapping copies in every `"text" + std::string` that it inlines.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)
endif()
include_directories(${PROJECT_SOURCE_DIR})

add_subdirectory(engine)
add_subdirectory(oracle)
add_subdirectory(reports)
add_subdirectory(fuzz)
add_subdirectory(cli)

# The binary looks for the corpus at this place from its own.
set(prefix ".")
if(SKBUILD)
  set(prefix "${SKBUILD_DATA_DIR}")
  install(TARGETS conform-diff DESTINATION "${SKBUILD_SCRIPTS_DIR}")
else()
  install(TARGETS conform-diff DESTINATION bin)
  install(FILES LICENSE NOTICE DESTINATION share/doc/conform-diff)
endif()
install(DIRECTORY corpus DESTINATION "${prefix}/share/conform-diff")
install(PROGRAMS scripts/cluster.py DESTINATION "${prefix}/share/conform-diff")

if(CONFORM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
