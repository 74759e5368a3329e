// Goroutines, whose stacks move, call malloc through cgo.
package main

/*
#include <stdlib.h>
__attribute__((noipa)) static void FromGo(void) {
  void* volatile block = malloc(48);
  free(block);
}
*/
import "C"

import (
	"runtime"
	"sync"
)

func descend(depth int) {
	C.FromGo()
	if depth > 1 {
		descend(depth - 1)
	}
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() {
			descend(250)
			runtime.GC()
			group.Done()
		}()
	}
	group.Wait()
}
