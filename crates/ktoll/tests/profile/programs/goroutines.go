// Calls getppid 100 times from each of four threads, without the C library.
package main

import (
	"runtime"
	"syscall"
)

func main() {
	done := make(chan bool)
	for worker := 0; worker < 4; worker++ {
		go func() {
			// The thread ends with the goroutine, so no other can use it.
			runtime.LockOSThread()
			for call := 0; call < 100; call++ {
				syscall.Getppid()
			}
			done <- true
		}()
	}
	for worker := 0; worker < 4; worker++ {
		<-done
	}
}
