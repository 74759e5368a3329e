profd_library(profd_client profd_common profd_profile)

file(GLOB report_sources CONFIGURE_DEPENDS report/*.cc)
if(NOT report_sources)
  return()
endif()
add_executable(profctl main.cc)
target_link_libraries(profctl PRIVATE profd_client)
install(TARGETS profctl)
