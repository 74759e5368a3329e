profd_e2e_test(fleet_test profd_fleet)
profd_program(worker FLAGS -static)
profd_program(contender)
profd_program(faulter)

# The suite tests Debian's ClickHouse. This runs it on a current one, for `scripts/test --full`.
if(NOT PROFD_SANITIZE)
  add_test(NAME clickhouse_current_fleet
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_current_clickhouse.sh ${PROJECT_BINARY_DIR}
      $<TARGET_FILE:fleet_test>)
  set_tests_properties(clickhouse_current_fleet PROPERTIES
    LABELS clickhouse TIMEOUT 1800 RESOURCE_LOCK npm)
endif()
