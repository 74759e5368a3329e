// Spends time in each place where Go leaves a goroutine's stack, and in a function with no frame.
package main

/*
extern void callback(void);
static __attribute__((noinline)) void Burn(void) {
  for (volatile int i = 0; i < 1000000; i++) continue;
}
static __attribute__((noinline)) void CallBack(void) {
  callback();
  __asm__ volatile("");
}
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

var sink int

//go:noinline
func leaf() {
	for i := 0; i < 100000; i++ {
		sink += i
	}
}

//export callback
func callback() { calledBack() }

//go:noinline
func calledBack() { leaf() }

//go:noinline
func framed() { leaf() }

//go:noinline
func ticks() {
	for i := 0; i < 1000; i++ {
		time.Now()
	}
}

//go:noinline
func inC() { C.Burn() }

//go:noinline
func throughC() { C.CallBack() }

// Formats the trace on the system stack.
//
//go:noinline
func traces() {
	var text [1000]byte
	for i := 0; i < 20; i++ {
		runtime.Stack(text[:], false)
	}
}

//go:noinline
func yields() {
	for i := 0; i < 1000; i++ {
		runtime.Gosched()
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	span := 100 * time.Millisecond
	// An emulator takes long to start the program, and drops ticks.
	if os.Getenv("PROFD_GUEST_KERNEL") != "" {
		span *= 15
	}
	for _, work := range []func(){framed, ticks, inC, throughC, traces, yields} {
		for end := cpuTime() + span; cpuTime() < end; {
			work()
		}
	}
}
