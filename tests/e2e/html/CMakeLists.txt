set(PROFD_SUITE html_e2e)
add_custom_target(html_e2e ALL)
profd_program(hoarder)

add_test(NAME html_e2e COMMAND python3 -B -m unittest tests.e2e.html.test_page
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(html_e2e PROPERTIES LABELS e2e TIMEOUT 900 ENVIRONMENT
  "PROFCTL=${PROJECT_BINARY_DIR}/bin/profctl;HOARDER=${PROFD_PROGRAMS_DIR}/html_e2e/hoarder")
