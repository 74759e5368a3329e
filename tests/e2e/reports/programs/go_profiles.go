// Writes a CPU profile with labels to argv[1], and a heap profile to argv[2].
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept [][]byte

//go:noinline
func keep() {
	for i := range kept {
		kept[i] = make([]byte, 4096)
	}
}

//go:noinline
func spin(context.Context) {
	var usage syscall.Rusage
	for usage.Utime.Nano() < 300e6 {
		for i := 0; i < 1e6; i++ {
		}
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(path string) *os.File {
	file, err := os.Create(path)
	check(err)
	return file
}

func main() {
	runtime.MemProfileRate = 1
	check(pprof.StartCPUProfile(create(os.Args[1])))
	pprof.Do(context.Background(), pprof.Labels("job", "spin"), spin)
	pprof.StopCPUProfile()
	kept = make([][]byte, 100)
	keep()
	runtime.GC()
	check(pprof.WriteHeapProfile(create(os.Args[2])))
}
