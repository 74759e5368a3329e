profd_library(profd_common fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
