package gateway

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

const (
	maxMessage = 16 << 20

	lastFrame, masked           = 0x80, 0x80
	binaryFrame, firstOfControl = 2, 8
)

// frame is one of RFC 6455. kind is its first byte.
type frame struct {
	kind    byte
	key     []byte
	payload []byte
}

func (f frame) opcode() byte { return f.kind & 0x0f }

func (f frame) cipher() {
	for i := range len(f.payload) * min(len(f.key), 1) {
		f.payload[i] ^= f.key[i%4]
	}
}

func readFrame(in io.Reader, room int) (f frame, err error) {
	read := func(n uint64) []byte {
		buf := make([]byte, n)
		if err == nil {
			_, err = io.ReadFull(in, buf)
		}
		return buf
	}
	head := read(2)
	size := uint64(head[1] &^ masked)
	switch size {
	case 126:
		size = uint64(binary.BigEndian.Uint16(read(2)))
	case 127:
		size = binary.BigEndian.Uint64(read(8))
	}
	if f.kind = head[0]; size > uint64(room) || f.kind&0x70 != 0 {
		return f, errors.New("a frame is too large, or compressed")
	}
	if head[1]&masked != 0 {
		f.key = read(4)
	}
	f.payload = read(size)
	f.cipher()
	return f, err
}

func (f frame) writeTo(out io.Writer) error {
	var head []byte
	switch size := len(f.payload); {
	case size < 126:
		head = []byte{f.kind, byte(size)}
	case size < 1<<16:
		head = binary.BigEndian.AppendUint16([]byte{f.kind, 126}, uint16(size))
	default:
		head = binary.BigEndian.AppendUint64([]byte{f.kind, 127}, uint64(size))
	}
	if f.cipher(); f.key != nil {
		head[1] |= masked
	}
	_, err := out.Write(slices.Concat(head, f.key, f.payload))
	return err
}

// copyMessages passes each through check once it is whole, so that no secret is parted by fragments.
func copyMessages(to, from *peer, check func(*frame) error) {
	var message frame
	for {
		f, err := readFrame(from, maxMessage-len(message.payload))
		if err == nil && f.opcode() < firstOfControl {
			message = frame{lastFrame | message.opcode() | f.opcode(), f.key, append(message.payload, f.payload...)}
			if f.kind&lastFrame == 0 {
				continue
			}
			f, message = message, frame{}
		}
		if err != nil || check(&f) != nil || f.writeTo(to.WriteCloser) != nil {
			_, _ = to.Close(), from.Close()
			return
		}
	}
}

// relay serves a WebSocket. Each message to the target is under the scope and the rate, as its opening was.
func (x *exchange) relay(client *peer) {
	ctx, server := x.origin.ctx, x.link.peer
	record := func(f *frame, received bool, limit int) error {
		kept, err := x.keep(ctx, f.payload[:min(len(f.payload), limit+margin)], len(f.payload) <= limit, limit)
		if kept.Size = int64(len(f.payload)); err == nil {
			_, err = x.caller.Record(event.SocketMessage{Request: x.seq, Received: received, Binary: f.opcode() == binaryFrame, Body: kept})
		}
		return err
	}
	var sender sync.WaitGroup
	sender.Go(func() {
		copyMessages(server, client, func(f *frame) error {
			if f.opcode() >= firstOfControl {
				return nil
			}
			var met []string
			swapped := x.swap(string(f.payload), encodingIn("", f.payload), &met)
			err := x.Guard.AwaitTurn(ctx, x.link.conn.To)
			if err == nil {
				err = errors.Join(x.Guard.AdmitRequest(ctx, x.link.conn.To, x.asked), x.mayHave(met))
			}
			if err != nil {
				x.caller.Note("closed a WebSocket: " + fault.From(err).Text())
				return err
			}
			err, f.payload = record(f, false, keptOfRequest), []byte(swapped)
			return err
		})
	})
	room := keptOfResponse // for all that it receives
	copyMessages(client, server, func(f *frame) (err error) {
		if f.opcode() < firstOfControl && room > 0 {
			err, room = record(f, true, room), room-max(len(f.payload), 256)
		}
		f.payload = []byte(x.hidden.Mask(string(f.payload)))
		return err
	})
	sender.Wait()
}
