find_package(benchmark REQUIRED)

add_custom_target(benchmarks)
function(conform_benchmark name)
  string(REPLACE "_" "-" program bench-${name})
  add_executable(${program} ${name}.cpp)
  target_link_libraries(${program} PRIVATE conform_generator conform_oracle conform_targets ${ARGN})
  add_dependencies(benchmarks ${program})
endfunction()

conform_benchmark(fault_search)
conform_benchmark(paddle_model conform_reports)
conform_benchmark(soak)
conform_benchmark(throughput benchmark::benchmark_main)
