profd_e2e_test(stacks_test profd_common)

profd_program(frames SOURCES frames.c frames.s FLAGS -fno-builtin)
profd_program(frames_static SOURCES frames.c frames.s FLAGS -fno-builtin -static)
profd_program(frames_clang SOURCES frames.c frames.s
  COMPILER clang FLAGS -fno-builtin -fuse-ld=lld -fPIE -pie)
profd_program(frames_musl SOURCES frames.c frames.s COMPILER musl-gcc FLAGS -fno-builtin)
profd_program(sources)
profd_program(sources_dwarf4 SOURCES sources.cc FLAGS -gdwarf-4 -gz -no-pie)
profd_program(weights)
profd_program(threads)
profd_program(loader)
profd_program(first.so SHARED SOURCES plugin.c)
profd_program(other.so SHARED SOURCES plugin.c FLAGS -DWORK=OtherWork -DFRAME_BYTES=3000)
