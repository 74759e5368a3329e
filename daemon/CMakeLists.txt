pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(libsystemd REQUIRED IMPORTED_TARGET libsystemd)

profd_library(profd_daemon profd_common profd_profile profd_fleet PkgConfig::tomlplusplus
  profd_symbolizer profd_bpf spdlog::spdlog PkgConfig::re2
  absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::hash absl::strings)
target_link_libraries(profd_daemon PUBLIC PkgConfig::libsystemd)

add_executable(profd main.cc)
target_link_libraries(profd PRIVATE profd_daemon)
install(TARGETS profd)
add_dependencies(profd profd_preload)

# It embeds the BPF programs, so that a change to those compiles no more than this file.
set_source_files_properties(sources/kernel/bpf_kernel.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
