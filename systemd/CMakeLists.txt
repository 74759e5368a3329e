install(FILES profd.service DESTINATION lib/systemd/system)
# The path is filled in when installing, since `cmake --install --prefix` may still change it.
install(CODE "
  set(bindir [[${CMAKE_INSTALL_BINDIR}]])
  cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
  set(unit_file \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/profd.service\")
  file(READ \"\${unit_file}\" unit)
  string(REPLACE /usr/local/bin \"\${bindir}\" unit \"\${unit}\")
  file(WRITE \"\${unit_file}\" \"\${unit}\")")
