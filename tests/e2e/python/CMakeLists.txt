profd_e2e_test(python_test profd_interpreters absl::strings)
profd_program(helper.so SHARED SOURCES helper.c)
profd_program(future FLAGS -rdynamic)

pkg_check_modules(python REQUIRED python3-embed)
profd_program(embedder FLAGS ${python_LDFLAGS})
profd_program(plugin_host FLAGS -DLIBRARY="lib${python_LIBRARIES}.so")

# The suite tests the system's Python. These run it on the others, for `scripts/test --full`.
if(NOT PROFD_SANITIZE)
  foreach(version 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t)
    add_test(NAME python_${version}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_version.sh ${version} ${PROJECT_BINARY_DIR})
    set_tests_properties(python_${version} PROPERTIES
      LABELS python TIMEOUT 1800 RESOURCE_LOCK micromamba)
  endforeach()
endif()
