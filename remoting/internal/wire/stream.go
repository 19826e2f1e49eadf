package wire

import (
	"bytes"
	"fmt"
	"io"
)

// ReplyDepth is how deeply the JSON of a reply may nest. No name server comes near it.
const ReplyDepth = 64

// ReadFrame reads one frame, which owns its memory, from a stream.
func ReadFrame(in io.Reader, maxSize int) (*Frame, error) {
	prefix := make([]byte, PrefixSize, 1<<10)
	if _, err := io.ReadFull(in, prefix); err != nil {
		return nil, err
	}
	if CheckPrefix(prefix) != nil || FrameSize(prefix) > maxSize {
		return nil, fmt.Errorf("%q does not start a RocketMQ frame of at most %d bytes", prefix, maxSize)
	}
	data := bytes.NewBuffer(prefix) // It grows with what arrives, not with what is declared.
	if _, err := io.CopyN(data, in, int64(FrameSize(prefix)-PrefixSize)); err != nil {
		return nil, err
	}
	frame := &Frame{}
	return frame, frame.Decode(data.Bytes(), ReplyDepth)
}
