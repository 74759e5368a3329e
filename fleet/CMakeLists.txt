pkg_check_modules(libcurl REQUIRED IMPORTED_TARGET GLOBAL libcurl)
pkg_check_modules(libxxhash REQUIRED IMPORTED_TARGET libxxhash)

profd_library(profd_fleet profd_common profd_profile absl::flat_hash_map absl::flat_hash_set
  absl::strings absl::time fmt::fmt PkgConfig::libcurl PkgConfig::libxxhash)
