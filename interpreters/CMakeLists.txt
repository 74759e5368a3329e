profd_library(profd_interpreters profd_common PkgConfig::re2)
