package eventlog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

// folderTable has a file for each key, and a copy of it that ends in a checksum.
// The copy is written first and deleted last, so where it is sound it is right.
type folderTable struct {
	log  *Log
	name string
}

// notTables are the other folders under log/.
var notTables = []string{"jetstream", "marks", "damaged", "cluster", copyFolder}

func (h home) tableDirs(name string) [2]string {
	return [2]string{h.path("log", name), h.path("log", copyFolder, "tables", name)}
}

// tables lists their names.
func (h home) tables() (names []string) {
	for _, dir := range h.tableDirs("") {
		entries, _ := os.ReadDir(dir) // absent until there is one
		for _, entry := range entries {
			if entry.IsDir() && !slices.Contains(notTables, entry.Name()) && !slices.Contains(names, entry.Name()) {
				names = append(names, entry.Name())
			}
		}
	}
	return names
}

func (t folderTable) files(key string) (file, second string) {
	name, dirs := url.PathEscape(key), t.log.home.tableDirs(t.name)
	if rest, hidden := strings.CutPrefix(name, "."); hidden {
		name = "%2E" + rest
	}
	return dirs[0] + "/" + name, dirs[1] + "/" + name
}

func summed(value []byte) []byte {
	return fmt.Appendf(slices.Clip(value), "%08x\n", crc32.ChecksumIEEE(value))
}

// readRow takes a file's presence as a value, even if it cannot be read.
func readRow(path string) ([]byte, error) {
	if errors.Is(syscall.Access(path, 0), fs.ErrNotExist) { // as most are, and this costs less than to open it
		return nil, nil
	}
	value, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		if _, unseen := os.Lstat(path); unseen != nil {
			return nil, err
		}
	}
	return append([]byte{}, value...), err
}

// read also reports whether both files say so.
func (t folderTable) read(key string) (value []byte, agreed bool, err error) {
	file, second := t.files(key)
	value, err = readRow(file)
	copied, _ := readRow(second) // it is judged by its checksum
	if n := len(copied) - 9; n >= 0 && bytes.Equal(copied, summed(copied[:n])) {
		return copied[:n], err == nil && unchanged(value, copied[:n]), nil
	}
	if value == nil && copied != nil {
		value = []byte{}
	}
	return value, value == nil, err
}

func (t folderTable) Get(key string) ([]byte, error) {
	if key == "" {
		return nil, nil
	}
	value, agreed, err := t.read(key)
	if !agreed && err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = t.log.Holder.order(ctx, order{Row: &rowOrder{Table: t.name, Key: key, Mend: true}}) // the value is right even so
	}
	return value, err
}

func (t folderTable) Keys() ([]string, error) { return t.log.home.keys(t.name) }

func (h home) keys(table string) (keys []string, _ error) {
	for _, dir := range h.tableDirs(table) {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if key, foreign := url.PathUnescape(entry.Name()); foreign == nil && !strings.HasPrefix(entry.Name(), ".") {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

// HasRows reports whether a table of the home's own log has any. It does not open the log.
func HasRows(dir, table string) bool {
	keys, _ := home(dir).keys(table) // whoever opens the log is told
	return len(keys) > 0
}

// rowOrder sets a row to New if it is Old, or with Mend makes its two files agree.
type rowOrder struct {
	Table string `json:"table"`
	Key   string `json:"key"`
	Old   []byte `json:"old"`
	New   []byte `json:"new"`
	Mend  bool   `json:"mend,omitempty"`
}

var errRowChanged = fault.New("row_changed", "the row has changed")

func (t folderTable) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	for {
		old, err := t.Get(key)
		if err != nil && old == nil {
			return err
		}
		value, err := change(bytes.Clone(old))
		if err != nil || unchanged(old, value) {
			return err
		}
		if err := t.log.Holder.order(ctx, order{Row: &rowOrder{Table: t.name, Key: key, Old: old, New: value}}); !errors.Is(err, errRowChanged) {
			return err
		}
	}
}

func (t folderTable) obey(o rowOrder) error {
	value, agreed, err := t.read(o.Key)
	switch {
	case err != nil && (value == nil || o.Mend):
		return err
	case o.Mend && !agreed:
		file, second := t.files(o.Key)
		if has, _ := readRow(file); !unchanged(has, value) {
			second = file
		}
		if err := cmp.Or(t.log.home.setAside(second), t.write(o.Key, value)); err != nil {
			return err
		}
		t.log.tellRepaired("%s was damaged, and has been written anew", second)
		return nil
	case o.Mend:
		return nil
	case !unchanged(value, o.Old):
		return errRowChanged
	}
	return t.write(o.Key, o.New)
}

func (t folderTable) write(key string, value []byte) error {
	file, second := t.files(key)
	if value == nil {
		return cmp.Or(disk.Remove(file), disk.Remove(second))
	}
	for _, path := range []string{second, file} {
		content := value
		if path == second {
			content = summed(value)
		}
		if err := cmp.Or(disk.MkdirAll(filepath.Dir(path)), disk.WriteFile(path, content)); err != nil {
			return err
		}
	}
	return nil
}

// eachRow passes on the rows of all the home's own tables.
func (l *Log) eachRow(take func(t folderTable, key string) error) error {
	for _, name := range l.home.tables() {
		keys, err := l.home.keys(name)
		for i := 0; i < len(keys) && err == nil; i++ {
			err = take(folderTable{l, name}, keys[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) mendTables() error {
	return l.eachRow(func(t folderTable, key string) error {
		_, _ = t.Get(key) // a row that cannot be mended is still read as it should be
		return nil
	})
}

// copyTables gives the rows of format 1 their copies.
func (l *Log) copyTables() error {
	return l.eachRow(func(t folderTable, key string) error {
		if value, agreed, err := t.read(key); err == nil && !agreed {
			_ = t.write(key, value) // as in mendTables
		}
		return nil
	})
}
