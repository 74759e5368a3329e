profd_e2e_test(reports_test profd_profile)
profd_program(store FLAGS -fno-optimize-sibling-calls)
