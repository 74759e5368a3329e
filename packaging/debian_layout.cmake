# Rearranges the staged files as Debian wants them.
set(root ${CPACK_TEMPORARY_DIRECTORY})

file(COPY ${CMAKE_CURRENT_LIST_DIR}/../systemd/profd.toml DESTINATION ${root}/etc/profd
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
file(RENAME ${root}/usr/share/zsh/site-functions ${root}/usr/share/zsh/vendor-completions)
execute_process(COMMAND gzip -9nr ${root}/usr/share/man COMMAND_ERROR_IS_FATAL ANY)

# While staging, the unit was given the staging folder as its prefix.
set(unit_file ${root}/usr/lib/systemd/system/profd.service)
file(READ ${unit_file} unit)
string(REPLACE ${root} "" unit "${unit}")
file(WRITE ${unit_file} "${unit}")
