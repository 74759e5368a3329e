add_library(profd_test_main STATIC main.cc)
target_link_libraries(profd_test_main PUBLIC profd_options)
target_compile_definitions(profd_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# A test program of every *.cc file in the current folder, linked with the given libraries.
function(profd_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE profd_test_main ${ARGN})
  # Test code is not worth the time that optimising it takes.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt e2e/*/CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
