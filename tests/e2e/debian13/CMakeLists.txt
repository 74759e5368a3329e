# Each makes a build of its own, and so is left to `scripts/test --full`.
if(PROFD_SANITIZE)
  return()
endif()

foreach(check suites quickstart)
  add_test(NAME debian13_${check}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${check} ${PROJECT_BINARY_DIR})
  set_tests_properties(debian13_${check} PROPERTIES LABELS debian13 TIMEOUT 7200 RUN_SERIAL ON)
endforeach()
