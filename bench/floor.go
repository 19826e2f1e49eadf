package main

import (
	"context"
	"encoding/binary"
	"net"
	"sync"
)

// serveFloor shows what the sockets and the load generator alone cost. It finds
// where each frame ends, and answers all with the same route.
func serveFloor(ctx context.Context, listener net.Listener) error {
	reply := frame(`{"code":0,"flag":1,"language":"JAVA","opaque":0,"serializeTypeCurrentRPC":"JSON","version":479}`, floorRoute())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var connections sync.WaitGroup
	defer connections.Wait()
	for {
		socket, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		connections.Go(func() {
			defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
			answerWith(socket, reply)
			_ = socket.Close()
		})
	}
}

func answerWith(socket net.Conn, reply []byte) {
	in, out := make([]byte, 512), []byte(nil)
	var length []byte // What has arrived of the next frame's length.
	for left := 0; ; {
		n, err := socket.Read(in)
		if err != nil {
			return
		}
		out = out[:0]
		for data := in[:n]; len(data) > 0; {
			if left == 0 {
				if length, data = append(length, data[0]), data[1:]; len(length) == 4 {
					left, length = int(binary.BigEndian.Uint32(length)), length[:0]
				}
				continue
			}
			taken := min(left, len(data))
			if left, data = left-taken, data[taken:]; left == 0 {
				out = append(out, reply...)
			}
		}
		if len(out) > 0 {
			_, _ = socket.Write(out) // The next read fails too.
		}
		if n == len(in) && n < 1<<20 {
			in = make([]byte, 4*n)
		}
	}
}

// isFloorAt knows the floor by its answering another request with that route.
func isFloorAt(ctx context.Context, addr string) (bool, error) {
	c, err := dial(ctx, addr, clusterInfoBuffer)
	if err != nil {
		return false, err
	}
	defer c.close()
	r, err := c.exchange(clusterInfoFrame())
	return string(r.body) == floorRoute(), err
}
