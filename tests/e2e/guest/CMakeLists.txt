# The suite runs only inside the guest, and emulation leaves no time for sanitizers.
if(PROFD_SANITIZE)
  return()
endif()

profd_test_executable(guest_test profd_test_support)
set(PROFD_SUITE guest_test)
profd_program(known_answers)

foreach(kernel 6.1 6.12)
  add_test(NAME guest_${kernel}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/boot.sh ${kernel} ${PROJECT_BINARY_DIR})
  # The cost makes it start first, as it takes longest.
  set_tests_properties(guest_${kernel} PROPERTIES
    LABELS guest TIMEOUT 1200 COST 1000 RESOURCE_LOCK guest_cache)
endforeach()
