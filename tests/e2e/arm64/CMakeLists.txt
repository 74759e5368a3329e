# The suites that run in the arm64 guest. They need a cross build, and so `scripts/test --full`.
if(PROFD_SANITIZE)
  return()
endif()

if(CMAKE_CROSSCOMPILING)
  profd_test_executable(machine_test profd_test_support)
  set(PROFD_SUITE machine_test)
  profd_program(hello SOURCES hello.c)
  profd_program(hello_static SOURCES hello.c FLAGS -static)
  profd_program(hello_musl SOURCES hello.c COMPILER musl-gcc)
  profd_program(hello_clang SOURCES hello.c COMPILER clang FLAGS -fuse-ld=lld)
  profd_program(hello_lld SOURCES hello.c FLAGS -fuse-ld=lld)
  profd_rust_program(hello_rust)
  return()
endif()

# Runs a suite in the guest, as the test arm64_NAME.
#
#   profd_arm64_test(name suite
#     [GUEST option...]   for boot.sh, such as --kernel 16k
#     [CASES option...]   for the suite, such as -tc=*signal*
#     [NEEDS target...])  that the suite runs but does not depend on
function(profd_arm64_test name suite)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "GUEST;CASES;NEEDS")
  add_test(NAME arm64_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/boot.sh ${arg_GUEST}
    ${PROJECT_BINARY_DIR}/arm64 tests/${suite} ${arg_CASES})
  set_tests_properties(arm64_${name} PROPERTIES LABELS arm64 TIMEOUT 4000 FIXTURES_REQUIRED arm64)
  set(targets ${targets} ${suite} ${arg_NEEDS} PARENT_SCOPE)
endfunction()

set(targets "")
profd_arm64_test(machine machine_test CASES -ts=any,plain)
profd_arm64_test(machine_icount machine_test GUEST --kernel 6.12 --icount CASES -ts=icount)
profd_arm64_test(machine_pauth machine_test GUEST --kernel newest --pauth CASES -ts=pauth)
profd_arm64_test(machine_16k machine_test GUEST --kernel 16k CASES -ts=any,16k)
profd_arm64_test(profile profile_test)
profd_arm64_test(daemon daemon_test GUEST --no-pmu)
profd_arm64_test(daemon_newest daemon_test GUEST --no-pmu --kernel newest --pauth CASES "-tc=a stop at*")
profd_arm64_test(replay replay_test GUEST --no-pmu)
# The guest has no llvm-dwp.
profd_arm64_test(symbolizer symbolizer_test GUEST --no-pmu CASES "-tce=split DWARF*")
profd_arm64_test(library library_test GUEST --no-pmu)
# Single-stepping the larger allocators takes too long under emulation.
profd_arm64_test(probes probes_test GUEST --cpus 1 CASES -tce=jemalloc*,tcmalloc*,mimalloc*)
profd_arm64_test(probes_newest arm64_probes_test GUEST --kernel newest --pauth)

profd_arm64_test(counters_cycles counters_test CASES -ts=cycles)
# Cores that take turns share one count of instructions.
profd_arm64_test(counters_icount counters_test GUEST --kernel 6.12 --icount --cpus 1 CASES -ts=icount)
# Emulated cycles make the kernel lower its sample rate, which would throttle the other cases.
profd_arm64_test(counters counters_test GUEST --no-pmu CASES -tse=cycles,icount)

profd_arm64_test(stacks stacks_test GUEST --no-pmu)
profd_arm64_test(heap heap_test GUEST --no-pmu CASES -tse=long)
profd_arm64_test(heap_long heap_test GUEST --no-pmu CASES -ts=long)
profd_arm64_test(massif massif_test GUEST --no-pmu)
profd_arm64_test(resident resident_test GUEST --no-pmu)
profd_arm64_test(generated_code service_test GUEST --no-pmu CASES -sf=*jit_test*)

# Cases whose answers are times, or that depend on the product's time limits, need the clock of
# --icount. By that clock, emulation is no slower than a small machine, however busy the host is.
set(timed GUEST --no-pmu --icount)
set(timed_inject "a saved pointer*")
set(timed_python "a live script*,an embedded*,so is a script*,waits have*")
profd_arm64_test(inject inject_test GUEST --no-pmu CASES -tse=long -tce=${timed_inject})
profd_arm64_test(inject_long inject_test GUEST --no-pmu CASES -ts=long)
profd_arm64_test(inject_timed inject_test ${timed} CASES -tc=${timed_inject})
profd_arm64_test(python python_test GUEST --no-pmu CASES -tce=${timed_python})
profd_arm64_test(python_timed python_test ${timed} CASES -tc=${timed_python})
profd_arm64_test(waits waits_test ${timed})
profd_arm64_test(children live_test ${timed} CASES -sf=*children_test* -tse=long)

profd_arm64_test(stacks_pauth stacks_test GUEST --no-pmu --kernel newest --pauth CASES -tc=signed*)
profd_arm64_test(inject_sve inject_test GUEST --no-pmu --kernel newest --sve
  CASES "-tc=*signed return addresses")
profd_arm64_test(stacks_16k stacks_test GUEST --no-pmu --kernel 16k CASES -tc=musl*)
profd_arm64_test(waits_16k waits_test ${timed} --kernel 16k CASES "-tc=threads that never*")
profd_arm64_test(resident_16k resident_test GUEST --no-pmu --kernel 16k
  CASES "-tc=under run*,after a late*")
profd_arm64_test(inject_16k inject_test GUEST --no-pmu --kernel 16k CASES "-tc=an injected library*")

add_test(NAME arm64_build
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build.sh ${PROJECT_BINARY_DIR} ${targets})
set_tests_properties(arm64_build PROPERTIES
  LABELS arm64 TIMEOUT 7200 FIXTURES_SETUP arm64 RUN_SERIAL ON)
