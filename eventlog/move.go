package eventlog

import (
	"context"
	"strings"

	"github.com/remit/remit/eventlog/event"
)

// CopyTables gives another log each row of this home's tables that it does not have.
func (h Holder) CopyTables(ctx context.Context, to *Log) error {
	return h.log.eachRow(func(t folderTable, key string) error {
		if t.name == partialTable || t.name == damageTable || t.name == removedTable && !event.IsID(strings.TrimSuffix(key, erasedSuffix)) {
			return nil
		}
		value, err := t.Get(key)
		if value != nil && err == nil {
			_, err = SetOnce(ctx, to.Table(t.name), key, value)
		}
		return err
	})
}

// HasStore reports whether the home at dir has ever had a log of its own.
func HasStore(dir string) bool { return len(home(dir).blocks(eventStream)) > 0 }
