find_package(GTest REQUIRED)
add_custom_target(tests)

# One test program for each folder of tests: tests/FOLDER/*_test.cpp becomes FOLDER_test.
function(conform_test folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  string(REPLACE "/" "_" name ${folder}_test)
  if(sources)
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
    target_compile_definitions(${name} PRIVATE CONFORM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_compile_options(${name} PRIVATE -O0)  # Test bodies take longer to optimize than to run.
    # The linker keeps the first copy of a template, so the libraries' optimized copies have to come first.
    set(archives conform_engine ${ARGN})
    list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>")
    target_link_options(${name} PRIVATE -Wl,--whole-archive ${archives} -Wl,--no-whole-archive)
    add_dependencies(tests ${name})
    add_test(NAME ${name} COMMAND ${name})
  endif()
endfunction()

conform_test(engine/support conform_engine)
conform_test(engine/tensor conform_engine)
conform_test(engine/program conform_engine)
conform_test(engine/ops conform_generator)
conform_test(engine/eager conform_engine)
conform_test(engine/compiler conform_targets conform_oracle conform_generator)
conform_test(engine/targets conform_targets)
conform_test(oracle conform_targets conform_oracle conform_generator)
conform_test(reports conform_reports)
conform_test(fuzz conform_fuzz conform_oracle conform_generator)

# This one needs the frameworks, so tests/conformance/test_eager.py runs it.
add_executable(eager_conformance conformance/eager_conformance.cpp)
target_link_libraries(eager_conformance PRIVATE conform_generator conform_reports GTest::gtest_main)
target_compile_options(eager_conformance PRIVATE -O0)
add_dependencies(tests eager_conformance)

# So does this one, which tests/targets/test_packs.py runs.
add_executable(framework_packs targets/framework_packs.cpp)
target_link_libraries(framework_packs PRIVATE conform_reports conform_generator GTest::gmock GTest::gtest_main)
target_compile_definitions(framework_packs PRIVATE CONFORM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(framework_packs PRIVATE -O0)
add_dependencies(tests framework_packs)
