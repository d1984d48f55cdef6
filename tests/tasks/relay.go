// SPDX-License-Identifier: GPL-2.0-or-later

// A net/http server whose handler asks a slow upstream, with that upstream, four clients and 200 idle
// connections, all on loopback. Only the server is in this process: it starts the others.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"
)

func serve(handler http.HandlerFunc) string {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go http.Serve(listener, handler)
	return listener.Addr().String()
}

func fetch(address string) {
	if response, err := http.Get("http://" + address); err == nil {
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func others(front string) {
	fmt.Println(serve(func(http.ResponseWriter, *http.Request) { time.Sleep(100 * time.Millisecond) }))
	for i := 0; i < 200; i++ {
		idler, _ := net.Dial("tcp", front)
		defer idler.Close()
	}
	for i := 0; i < 4; i++ {
		go func() {
			for {
				fetch(front)
				time.Sleep(time.Millisecond)
			}
		}()
	}
	// The server's end ends this too.
	io.ReadAll(os.Stdin)
}

func main() {
	if len(os.Args) > 1 {
		others(os.Args[1])
		return
	}
	var upstream string
	known := make(chan struct{})
	child := exec.Command(os.Args[0], serve(func(http.ResponseWriter, *http.Request) {
		<-known
		fetch(upstream)
	}))
	input, _ := child.StdinPipe()
	defer input.Close()
	output, _ := child.StdoutPipe()
	child.Start()
	fmt.Fscan(output, &upstream)
	close(known)
	time.Sleep(300 * time.Millisecond)
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
