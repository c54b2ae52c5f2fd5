package config

import (
	"math"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

// size is a positive number of bytes, as people write one.
type size int64

// A lone letter is a power of 1024, as it is for ulimit, dd and docker.
var sizeUnits = map[string]float64{
	"": 1, "b": 1, "bytes": 1,
	"kb": 1e3, "k": 1 << 10, "ki": 1 << 10, "kib": 1 << 10,
	"mb": 1e6, "m": 1 << 20, "mi": 1 << 20, "mib": 1 << 20,
	"gb": 1e9, "g": 1 << 30, "gi": 1 << 30, "gib": 1 << 30,
	"tb": 1e12, "t": 1 << 40, "ti": 1 << 40, "tib": 1 << 40,
}

func (s *size) UnmarshalText(text []byte) error {
	typed := strings.ToLower(strings.TrimSpace(string(text)))
	unit := strings.TrimLeft(typed, "0123456789._")
	number, err := strconv.ParseFloat(strings.TrimSuffix(typed, unit), 64)
	bytes := math.Round(number * sizeUnits[strings.TrimSpace(unit)])
	if err != nil || bytes < 1 || bytes >= math.MaxInt64 {
		return fault.New("yaml_invalid", "must be a size above zero, not %.60q", text).
			WithHint("write a number and a unit, such as 64KiB, 512 MB or 2GiB")
	}
	*s = size(bytes)
	return nil
}

// ParseSize reads a number of bytes, such as 2GiB.
func ParseSize(text string) (int64, error) {
	var s size
	err := s.UnmarshalText([]byte(text))
	return int64(s), err
}
