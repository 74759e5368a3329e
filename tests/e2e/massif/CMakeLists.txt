profd_e2e_test(massif_test)
profd_program(shapes FLAGS -fno-optimize-sibling-calls)
profd_program(containers)
profd_program(occupant SOURCES ../../resident/programs/occupant.c)
