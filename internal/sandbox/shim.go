package sandbox

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/sandbox/hostpipe"
)

// Proxy stands, on the host, for a program that a command finds on its PATH. It
// is given the arguments and the input of one call. ctx ends with the command.
type Proxy func(ctx context.Context, args []string, input io.Reader) Answer

// Answer is what a call to a Proxy prints, and its exit status.
type Answer struct {
	Stdout, Stderr []byte
	Status         int
}

const (
	// shimName, as the first argument, makes this program a shim. The host pipe, the
	// service and the call's own arguments follow.
	shimName = "remit-sandbox-shim"
	// maxArgumentBytes bounds the arguments of one call together.
	maxArgumentBytes = 128 << 10
	// shimFailed is the status of a shell that found a program and could not run it.
	shimFailed = 126
)

func init() {
	if len(os.Args) < 4 || os.Args[1] != shimName {
		return
	}
	status, err := forward(os.Args[2], os.Args[3], os.Args[4:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: the call did not get an answer from outside the sandbox: %v\n", os.Args[3], err)
		status = shimFailed
	}
	syscall.Exit(status)
}

// A call is one frame of arguments, each ended by a NUL, and then the input.
// The answer is three frames: the output, the errors, and the status in a byte.

func forward(dir, service string, args []string) (status int, err error) {
	var arguments []byte
	for _, arg := range args {
		arguments = append(append(arguments, arg...), 0)
	}
	if len(arguments) > maxArgumentBytes {
		return 0, fmt.Errorf("its arguments have more than %d bytes; pass long text as input", maxArgumentBytes)
	}
	stream, err := hostpipe.Dial(dir, service)
	if err != nil {
		return 0, err
	}
	if err := writeFrame(stream, arguments); err != nil {
		return 0, err
	}
	go func() {
		_, _ = io.Copy(stream, os.Stdin) // the program need not read it all
		_ = stream.CloseWrite()
	}()
	var frames [3][]byte
	for i := range frames {
		if frames[i], err = readFrame(stream, 1<<30); err != nil {
			return 0, err
		}
	}
	_, _ = os.Stdout.Write(frames[0])
	_, _ = os.Stderr.Write(frames[1])
	return int(frames[2][0]), nil
}

func (p Proxy) serve(ctx context.Context, stream *hostpipe.Stream) {
	arguments, err := readFrame(stream, maxArgumentBytes)
	if err != nil {
		return
	}
	args := strings.Split(string(arguments), "\x00")
	answer := p(ctx, args[:len(args)-1], stream)
	for _, frame := range [][]byte{answer.Stdout, answer.Stderr, {byte(answer.Status)}} {
		if writeFrame(stream, frame) != nil {
			return // the caller has gone
		}
	}
}

func writeFrame(w io.Writer, content []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), content...))
	return err
}

func readFrame(r io.Reader, limit uint32) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > limit {
		return nil, errors.New("the frame is too large")
	}
	content := make([]byte, size)
	_, err := io.ReadFull(r, content)
	return content, err
}
