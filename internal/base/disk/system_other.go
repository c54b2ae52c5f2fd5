//go:build !linux

package disk

import "os"

// Executable names this program.
func Executable() (string, error) { return os.Executable() }

func allocate(f *os.File, size int64) error {
	_, err := f.Write(make([]byte, size))
	return err
}
