pkg_check_modules(libcurl REQUIRED libcurl)
pkg_check_modules(libxxhash REQUIRED IMPORTED_TARGET libxxhash)

profd_library(profd_fleet profd_common profd_profile absl::flat_hash_map absl::flat_hash_set
  absl::strings absl::time fmt::fmt PkgConfig::libxxhash)
target_include_directories(profd_fleet SYSTEM PUBLIC ${libcurl_INCLUDE_DIRS})
