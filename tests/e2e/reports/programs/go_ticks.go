package main

import "time"

//go:noinline
func ticks() {
	for start := time.Now(); time.Since(start) < 20*time.Millisecond; {
	}
}

func main() { ticks() }
