package gateway

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/remit/remit/eventlog/event"
)

const (
	keptOfRequest  = 4 << 20
	keptOfResponse = 1 << 20
	// margin is masked with what is kept and then dropped, so that a cut leaves no part of a secret.
	margin     = 64 << 10
	maxCodings = 3
)

// keeping is the start of a body, ready to be stored.
type keeping struct {
	event.Body
	masked string
}

// keep stores the start of a body, even if ctx has ended.
func (g *Gateway) keep(ctx context.Context, start []byte, whole bool, limit int) (event.Body, error) {
	return g.put(ctx, g.prepare(start, whole, limit))
}

func (g *Gateway) prepare(start []byte, whole bool, limit int) (k keeping) {
	k.Cut, k.masked = !whole || len(start) > limit, g.Mask(string(start))
	if len(start) > limit {
		k.masked = k.masked[:max(0, min(limit, len(k.masked)-margin))]
	}
	g.Notice(k.masked)
	return k
}

func (g *Gateway) put(ctx context.Context, k keeping) (_ event.Body, err error) {
	if k.masked != "" {
		k.Digest, err = g.Store(context.WithoutCancel(ctx), []byte(k.masked))
	}
	return k.Body, err
}

// prepareDecoded is prepare for a response. A bomb costs no more than what is kept.
func (g *Gateway) prepareDecoded(start []byte, encoding string, whole bool) keeping {
	var plain []byte
	decoded, err := Decode(bytes.NewReader(start), encoding)
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(decoded, keptOfResponse+margin))
	}
	packed := err != nil && len(plain) == 0 && len(start) > 0
	if packed {
		plain, err = start, nil
	}
	k := g.prepare(plain, whole && err == nil, keptOfResponse)
	k.Packed = packed
	return k
}

// Decode undoes a Content-Encoding, in bounded memory.
func Decode(body io.Reader, encoding string) (_ io.Reader, err error) {
	codings := strings.FieldsFunc(strings.ToLower(encoding), func(c rune) bool { return c == ',' || c == ' ' })
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("it is compressed %d times", len(codings))
	}
	for _, coding := range slices.Backward(codings) {
		switch coding {
		case "gzip", "x-gzip":
			body, err = gzip.NewReader(body)
		case "deflate": // servers send it with zlib's wrapping and without
			in := bufio.NewReader(body)
			if first, _ := in.Peek(1); len(first) == 1 && first[0]&0x0f == 8 {
				body, err = zlib.NewReader(in)
			} else {
				body = flate.NewReader(in)
			}
		case "br":
			body = brotli.NewReader(body)
		case "zstd":
			body, err = zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
		case "identity", "none", "utf-8":
		default:
			err = fmt.Errorf("its Content-Encoding %.40q is not known", coding)
		}
		if err != nil {
			return nil, err
		}
	}
	return body, nil
}
