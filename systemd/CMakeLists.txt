# The path is filled in when installing, since `cmake --install --prefix` may still change it.
install(CODE "
  set(bindir [[${CMAKE_INSTALL_BINDIR}]])
  cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
  file(READ [[${CMAKE_CURRENT_SOURCE_DIR}/profd.service]] unit)
  string(REPLACE /usr/local/bin \"\${bindir}\" unit \"\${unit}\")
  file(WRITE [[${CMAKE_CURRENT_BINARY_DIR}/profd.service]] \"\${unit}\")")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/profd.service DESTINATION lib/systemd/system)
