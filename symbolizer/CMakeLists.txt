profd_library(profd_symbolizer
  profd_common PkgConfig::libdw ZLIB::ZLIB ${IBERTY_LIBRARY} ${ZYDIS_LIBRARY})
