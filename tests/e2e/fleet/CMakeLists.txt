profd_e2e_test(fleet_test profd_fleet)
profd_program(worker FLAGS -static)
profd_program(contender)
