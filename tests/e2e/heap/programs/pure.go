// Has no malloc.
package main

var sink []byte

func main() {
	for i := 0; i < 3000000; i++ {
		sink = make([]byte, 64)
	}
}
