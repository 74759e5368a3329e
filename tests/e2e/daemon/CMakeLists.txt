profd_e2e_test(daemon_e2e)
profd_program(obedient)
profd_program(libdamaged.so SHARED SOURCES damaged.c)
profd_program(old_kernel.so SHARED SOURCES old_kernel.c)
