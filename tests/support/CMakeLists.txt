profd_library(profd_test_support profd_common)
set_target_properties(profd_test_support PROPERTIES EXCLUDE_FROM_ALL ON)
target_compile_options(profd_test_support PRIVATE -O0)
target_compile_definitions(profd_test_support PRIVATE
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  PROFD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PROFD_BUILD_DIR="${PROJECT_BINARY_DIR}"
  PROFD_PROGRAMS_DIR="${PROFD_PROGRAMS_DIR}")
