package client

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"

	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const maxReplySize = 256 << 20

// writeRequests leaves a failure for the reader to report, since the server may
// have said why it hung up.
func writeRequests(ctx context.Context, socket net.Conn, writes <-chan net.Buffers) {
	for {
		select {
		case requests := <-writes:
			if _, err := requests.WriteTo(socket); err != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

func readReplies(ctx context.Context, socket net.Conn, replies chan<- *wire.Frame) error {
	in := bufio.NewReader(socket)
	for {
		frame, err := wire.ReadFrame(in, maxReplySize)
		if errors.Is(err, io.EOF) {
			return errors.New("the server closed the connection")
		}
		if err != nil {
			return err
		}
		if frame.Flag&wire.FlagReply == 0 {
			continue
		}
		select {
		case replies <- frame:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
