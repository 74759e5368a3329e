include(${PROJECT_SOURCE_DIR}/cmake/testing.cmake)

add_library(profd_test_main STATIC main.cc)
target_link_libraries(profd_test_main PUBLIC profd_options)
target_compile_definitions(profd_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(profd_test_main PRIVATE -O0)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt e2e/*/CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
