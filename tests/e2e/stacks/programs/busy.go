// Burns CPU in a goroutine.
package main

import "time"

var sink int

//go:noinline
func spin() {
	for start := time.Now(); time.Since(start) < 20*time.Millisecond; {
		for i := 0; i < 100000; i++ {
			sink += i
		}
	}
}

//go:noinline
func work(done chan bool) {
	for i := 0; i < 20; i++ {
		spin()
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go work(done)
	<-done
}
