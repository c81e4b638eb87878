package main

import "syscall"

//go:noinline
func wait() {
	syscall.Read(0, make([]byte, 1)) // in wait
}

func main() {
	wait() // in main
}
