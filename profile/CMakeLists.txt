profd_library(profd_profile profd_common ZLIB::ZLIB absl::flat_hash_map absl::flat_hash_set
  PkgConfig::re2)
