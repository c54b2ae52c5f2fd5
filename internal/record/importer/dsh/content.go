// Package dsh reads a DeepSeek Harness session log, of format version 0, and
// retells it in Remit's events.
//
// The same content always gives the same Session, compressed or not. Reading
// stops at the first damage, which the Session then names: nothing after it, and
// nothing that fails a checksum, is passed on. Every size is bounded.
package dsh

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/klauspost/compress/zstd"

	"github.com/remit/remit/internal/base/fault"
)

const (
	maxLogBytes    = 256 << 20 // of a file, and of what it decompresses to
	maxWindowBytes = 128 << 20
	maxHeaderBytes = 64 << 10
	// sniffBytes holds a header line, and the largest zstd block that it can be in.
	sniffBytes = 256 << 10
)

var errTooLarge = fault.New("import_too_large", "the log is larger than %d MiB", maxLogBytes>>20).
	WithHint("import a copy that is cut at the end of an earlier line")

// Sniff reports whether r starts as a session log does. It reads only that start.
func Sniff(r io.Reader) bool {
	start, err := io.ReadAll(io.LimitReader(r, sniffBytes))
	if err == nil && compressed(start) {
		start, _, _ = decompress(start, maxHeaderBytes) // what came before an error is enough
	}
	_, _, err = readHeader(start)
	return !errors.Is(err, ErrNotLog)
}

// content returns a file's text, and says what was wrong with its compression.
func content(r io.Reader) (text []byte, damage string, err error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > maxLogBytes {
			return nil, "", errTooLarge
		}
	}
	switch text, err = io.ReadAll(io.LimitReader(r, maxLogBytes+1)); {
	case err != nil:
		return nil, "", err
	case len(text) > maxLogBytes:
		return nil, "", errTooLarge
	case compressed(text):
		return decompress(text, maxLogBytes)
	}
	return text, "", nil
}

func compressed(data []byte) bool {
	const frame, skippableFrame = "\x28\xb5\x2f\xfd", "\x2a\x4d\x18"
	return bytes.HasPrefix(data, []byte(frame)) || (len(data) > 3 && data[0]>>4 == 5 && string(data[1:4]) == skippableFrame)
}

// decompress takes one frame at a time, since a decoder hands out a frame's
// text before it has seen the checksum.
func decompress(data []byte, limit int) (text []byte, damage string, err error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindowBytes))
	if err != nil {
		return nil, "", err
	}
	defer decoder.Close()
	for n := 1; len(data) > 0; n++ {
		size, err := frameSize(data)
		cut := errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !cut {
			return text, fmt.Sprintf("the log is corrupt: its last %d bytes are not zstd frames", len(data)), nil
		}
		frame, sound := data[:size], len(text)
		if cut {
			frame = withoutChecksum(frame)
		}
		if err = decoder.Reset(bytes.NewReader(frame)); err == nil {
			var part []byte
			if part, err = io.ReadAll(io.LimitReader(decoder, int64(limit-sound)+1)); sound == 0 {
				text = part // not copied, since one frame may be the whole log
			} else {
				text = append(text, part...)
			}
		}
		switch {
		case len(text) > limit:
			return text, "", errTooLarge
		case cut:
			return text, fmt.Sprintf("zstd frame %d is cut short", n), nil
		case err != nil:
			return text[:sound], fmt.Sprintf("the log is corrupt: zstd frame %d cannot be trusted (%v), and nothing from it on was read", n, err), nil
		}
		data = data[size:]
	}
	return text, "", nil
}

// frameSize walks the block headers of the first frame, as RFC 8878 lays them
// out. For a frame that is cut short it returns all of data, with io.ErrUnexpectedEOF.
func frameSize(data []byte) (int, error) {
	const blockHeader, runLengthBlock, checksum = 3, 1, 4
	var header zstd.Header
	if err := header.Decode(data); err != nil {
		return len(data), err
	}
	size := int64(header.HeaderSize) + int64(header.SkippableSize)
	for last := header.Skippable; !last; {
		if size+blockHeader > int64(len(data)) {
			return len(data), io.ErrUnexpectedEOF
		}
		bits := int64(data[size]) | int64(data[size+1])<<8 | int64(data[size+2])<<16
		body := bits >> 3
		if bits>>1&3 == runLengthBlock {
			body = 1
		}
		size, last = size+blockHeader+body, bits&1 == 1
	}
	if header.HasCheckSum {
		size += checksum
	}
	if size > int64(len(data)) {
		return len(data), io.ErrUnexpectedEOF
	}
	return int(size), nil
}

// withoutChecksum keeps a decoder from holding back the last block of a frame
// that has lost only its checksum.
func withoutChecksum(frame []byte) []byte {
	const descriptor, checksumFlag = 4, 1 << 2
	if frame = bytes.Clone(frame); len(frame) > descriptor {
		frame[descriptor] &^= checksumFlag
	}
	return frame
}
