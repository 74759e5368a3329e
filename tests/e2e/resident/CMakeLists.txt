profd_e2e_test(resident_test)
profd_program(occupant)
