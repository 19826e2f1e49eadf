package transport

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// An oversize frame is answered if its header is no larger than this.
const oversizeHeaderLimit = 4 << 10

// serveBatch answers the whole frames that have arrived, and makes room for more.
func (c *Conn) serveBatch() error {
	b := c.beginBatch()
	defer b.release()
	err := b.serveFrames()
	b.sendLaterReplies()
	if flushErr := b.finish(); flushErr != nil {
		return flushErr
	}
	if err == nil && c.isRefused && b.served > 0 {
		return errHangUp
	}
	return err
}

func (b *Batch) serveFrames() error {
	c := b.conn
	for b.err == nil {
		skipped := min(c.skipping, len(c.in.Unread()))
		c.in.Consume(skipped)
		c.skipping -= skipped

		data := c.in.Unread()
		if len(data) < wire.LengthSize {
			c.in.MakeRoom(0) // There is always room beyond so few bytes.
			return nil
		}
		size := wire.FrameSize(data)
		if size-wire.LengthSize > c.server.Settings.MaxFrameBytes {
			return b.refuseOversize(size)
		}
		if len(data) < size {
			return b.awaitRest(size)
		}
		if size >= longRequest {
			yieldToOthers()
		}
		if err := b.decode(); err != nil {
			return err
		}
		b.serve()
		c.consume(size)
	}
	return b.err
}

// consume ends the current request.
func (c *Conn) consume(size int) {
	c.in.Consume(size)
	c.waitUntil = time.Time{}
}

func (b *Batch) decode() error {
	err := b.frame.Decode(b.conn.in.Unread(), b.conn.server.Settings.MaxNestingDepth)
	if err != nil {
		b.conn.refuse(refusedMalformed, err)
		return errHangUp
	}
	return nil
}

// awaitRest makes room for more of a frame. If there will be none, it answers
// that the server is busy and skips the frame.
func (b *Batch) awaitRest(size int) error {
	c := b.conn
	if err := wire.CheckPrefix(c.in.Unread()); err != nil {
		c.refuse(refusedMalformed, err)
		return errHangUp
	}
	busy := b.makeRoom(size)
	if busy == nil {
		return nil
	}
	if !b.decodeHeader() {
		return errHangUp
	}
	b.Drop(busy)
	c.skipping = size - len(c.in.Unread())
	c.consume(0)
	c.in.Release()
	return nil
}

func (b *Batch) makeRoom(size int) *messages.Error {
	c := b.conn
	if c.in.IsTooSlow() {
		return c.Busy(cameSlowly)
	}
	if c.in.IsFull() {
		b.AwaitSubmitted() // The requests before it must not wait with it.
		b.flush()
	}
	if c.in.MakeRoom(size) {
		return nil
	}
	b.Hold()
	return c.awaitRoom()
}

// decodeHeader reads the header of a frame that is not whole, if it has arrived.
func (b *Batch) decodeHeader() bool {
	return b.frame.Decode(b.conn.in.Unread(), b.conn.server.Settings.MaxNestingDepth) == nil
}

// Drop refuses the current request for want of memory, and tells the handler.
func (b *Batch) Drop(busy *messages.Error) {
	b.Refuse(b.frame.Ticket(), busy)
	b.conn.handler.Dropped(b, &b.frame)
}

func (b *Batch) refuseOversize(size int) error {
	c := b.conn
	if hint := otherProtocol(c.in.Unread()); hint != nil {
		c.refuse(refusedProtocol, hint)
		return errCutOff
	}
	refusal := messages.ErrFailed.With(fmt.Sprintf(
		"the request has %d bytes, more than maxFrameBytes (%d)",
		size-wire.LengthSize, c.server.Settings.MaxFrameBytes))
	c.refuse(refusedFrameSize, refusal)
	c.isRefused = true
	if c.need(wire.PrefixSize) != nil || wire.CheckPrefix(c.in.Unread()) != nil {
		return errHangUp
	}
	headerEnd := wire.BodyOffset(c.in.Unread())
	if headerEnd <= oversizeHeaderLimit && c.need(headerEnd) == nil && b.decodeHeader() {
		b.Refuse(b.frame.Ticket(), refusal)
	}
	return errHangUp
}

// otherProtocol returns advice if data starts like HTTP or gRPC.
func otherProtocol(data []byte) error {
	switch start := string(data[:wire.LengthSize]); {
	case start == "PRI ":
		return errors.New("it speaks gRPC or HTTP/2; " +
			"RocketMQ's gRPC clients belong on its proxy (mqproxy), not on the name server")
	case slices.Contains([]string{"GET ", "HEAD", "POST", "PUT ", "DELE", "OPTI", "PATC", "CONN"}, start):
		return errors.New("it speaks HTTP; the console, health checks and metrics are on httpAddress")
	}
	return nil
}
