profd_e2e_test(waits_test)
profd_program(waiters)
profd_program(waiters_static SOURCES waiters.cc FLAGS -static)
profd_program(waiters_bare SOURCES waiters.cc FLAGS -g0)
