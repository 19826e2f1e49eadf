package persistence

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"
)

// A snapshot or a backup is, big-endian:
//
//	8 bytes magic | u32 version | i64 Unix ms when saved | msgpack | u32 CRC-32C of all before
const (
	kvMagic       = "NSRV-KV\n"
	routesMagic   = "NSRV-RT\n"
	changesMagic  = "NSRV-RC\n"
	auditMagic    = "NSRV-AU\n"
	backupMagic   = "NSRV-BK\n"
	formatVersion = 1

	headerSize   = 8 + 4 + 8
	checksumSize = 4
)

var errNewerFormat = errors.New("it was written by a newer release")

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func seal(magic string, savedAt time.Time, payload []byte) []byte {
	out := append(make([]byte, 0, headerSize+len(payload)+checksumSize), magic...)
	out = binary.BigEndian.AppendUint32(out, formatVersion)
	out = binary.BigEndian.AppendUint64(out, uint64(savedAt.UnixMilli()))
	out = append(out, payload...)
	return binary.BigEndian.AppendUint32(out, checksum(out))
}

func unseal(magic string, data []byte) (payload []byte, savedAt time.Time, err error) {
	if len(data) < headerSize+checksumSize {
		return nil, savedAt, errors.New("it is cut short")
	}
	if !bytes.HasPrefix(data, []byte(magic)) {
		return nil, savedAt, errors.New("it does not start like a snapshot of this kind")
	}
	end := len(data) - checksumSize
	if checksum(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, savedAt, errors.New("its checksum does not match")
	}
	if version := binary.BigEndian.Uint32(data[8:]); version != formatVersion {
		return nil, savedAt, fmt.Errorf("%w (format %d; this one reads %d)", errNewerFormat, version, formatVersion)
	}
	return data[headerSize:end], time.UnixMilli(int64(binary.BigEndian.Uint64(data[12:]))), nil
}
