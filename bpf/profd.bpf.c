// The kernel's side of profd, as one object, since all its programs share their maps.

#include "bpf/cpu.bpf.h"
#include "bpf/heap.bpf.h"
#include "bpf/kernel_names.bpf.h"
#include "bpf/lifecycle.bpf.h"
#include "bpf/mappings.bpf.h"
#include "bpf/releases.bpf.h"
#include "bpf/rename.bpf.h"
#include "bpf/waits.bpf.h"

// The kernel lets only programs under a GPL-compatible licence read memory.
char LICENSE[] SEC("license") = "Dual BSD/GPL";
