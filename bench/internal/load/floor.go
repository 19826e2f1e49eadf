package load

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"sync"
)

// ServeFloor is a server that shows what the sockets and the load generator alone cost. It only
// finds where each frame ends, and answers every one with the same route. It runs until ctx ends.
func ServeFloor(ctx context.Context, listener net.Listener) error {
	const header = `{"code":0,"flag":1,"language":"JAVA","opaque":0,"serializeTypeCurrentRPC":"JSON","version":479}`
	route := floorRoute()
	reply := append(frameStart(header, len(route)), route...)
	config, err := selfSigned()
	if err != nil {
		return err
	}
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
			stopClosing := context.AfterFunc(ctx, func() { _ = socket.Close() })
			defer stopClosing()
			answerEveryFrame(acceptMaybeTLS(socket, config), reply)
			_ = socket.Close()
		})
	}
}

// IsFloor reports whether the server at addr is the floor, which answers even a request for its clusters with a route.
func IsFloor(ctx context.Context, addr string) (bool, error) {
	r, err := askOnce(ctx, addr, clusterInfoFrame(), clusterInfoBuffer)
	return string(r.body) == floorRoute(), err
}

// floorRoute is as large as a route of the standard fleet.
func floorRoute() string {
	const (
		groupForm  = `{"brokerAddrs":{"0":%q,"1":%q},"brokerName":%q,"cluster":"bench","enableActingMaster":false}`
		queuesForm = `{"brokerName":%q,"perm":6,"readQueueNums":8,"topicSysFlag":0,"writeQueueNums":8}`
		routeForm  = `{"brokerDatas":[%s],"filterServerTable":{},"queueDatas":[%s]}`
	)
	var groups, queues []string
	for group := range 4 {
		groups = append(groups, fmt.Sprintf(groupForm, BrokerAddr(group, 0), BrokerAddr(group, 1), GroupName(group)))
		queues = append(queues, fmt.Sprintf(queuesForm, GroupName(group)))
	}
	return fmt.Sprintf(routeForm, strings.Join(groups, ","), strings.Join(queues, ","))
}

// answerEveryFrame makes one write for each read, and copies no request.
func answerEveryFrame(socket net.Conn, reply []byte) {
	in := make([]byte, 512)
	var out []byte
	var prefix []byte // What has arrived of the next frame's four bytes of length.
	missing := 0      // What has yet to arrive of the current frame.
	for {
		n, err := socket.Read(in)
		if err != nil {
			return
		}
		out = out[:0]
		for data := in[:n]; len(data) > 0; {
			if missing == 0 {
				prefix, data = append(prefix, data[0]), data[1:]
				if len(prefix) == 4 {
					missing, prefix = int(binary.BigEndian.Uint32(prefix)), prefix[:0]
				}
				continue
			}
			skipped := min(missing, len(data))
			missing, data = missing-skipped, data[skipped:]
			if missing == 0 {
				out = append(out, reply...)
			}
		}
		if len(out) > 0 {
			_, _ = socket.Write(out) // If this fails, so does the next read.
		}
		if n == len(in) && n < 1<<20 { // The buffer starts small, so that an idle client costs little.
			in = make([]byte, 4*n)
		}
	}
}
