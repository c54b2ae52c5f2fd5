package doctest

import (
	"context"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
)

const (
	limitsPage = "docs/limits.md"

	timeCap = time.Minute
	// allocationCap bounds all that one step allocates, freed or not.
	allocationCap = 128 << 20
	// memoryCap bounds the process where costly limits are tried. The race detector would not fit.
	memoryCap = 3 << 30
)

// Step offers an input, and returns what a user or a model is told of that.
type Step = func(context.Context) string

// Attempt prepares an input of size n, which for a time is in seconds.
type Attempt = func(t *testing.T, n int) Step

// Limit says how a row of the manual's limits is tested.
type Limit struct {
	Try Attempt
	// Exact has the limit itself tried too, where that is cheap.
	Exact bool
	// Costly keeps Try for "./task limits", since the limit is only reached by doing all the work within it.
	Costly bool
	// Lowered goes past the limit with its setting lowered, wherever a costly Try does not run.
	Lowered func(*testing.T) Step
}

// Limits are cases by the first cell of their rows.
type Limits map[string]Limit

// Test takes each figure from the manual, goes just past it, and expects what the
// manual says. Its test must not be parallel, so that all that the process allocates is the step's.
func (all Limits) Test(t *testing.T) {
	costly := os.Getenv("COSTLY") != ""
	if costly {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memoryCap, Max: memoryCap}))
	}
	rows := limitRows(t)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		t.Run(name, func(t *testing.T) {
			l := all[name]
			row, stated := rows[name]
			require.True(t, stated, "%s has no such row", limitsPage)
			switch {
			case !l.Costly:
				row.expect(t, l.Try(t, row.past), timeCap, allocationCap)
			case costly:
				row.expect(t, l.Try(t, row.past), timeCap+row.time, 0)
			case l.Lowered != nil:
				row.expect(t, l.Lowered(t), timeCap, allocationCap)
			default:
				t.Skip(`runs in "./task limits"`)
			}
			if l.Exact {
				assert.NotContains(t, l.Try(t, row.figure)(t.Context()), row.said)
			}
		})
	}
}

type limitRow struct {
	figure, past int
	time         time.Duration // the figure, if it is one
	// said is what the last cell has in backquotes, or else the whole cell.
	said string
}

func limitRows(t *testing.T) map[string]limitRow {
	rows := map[string]limitRow{}
	for title, beyond := range map[string]int{"Limit": 1, "Floor": -1} {
		for _, cells := range Rows(t, limitsPage, title) {
			require.NotContains(t, rows, cells[0])
			number, unit, _ := strings.Cut(strings.ReplaceAll(cells[1], ",", ""), " ")
			n, err := strconv.Atoi(number)
			require.NoError(t, err)
			unit = strings.TrimSuffix(unit, "s")
			size := map[string]int{"": 1, "byte": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}[unit]
			seconds := map[string]int{"second": 1, "minute": 60, "hour": 3600}[unit]
			require.NotZero(t, size+seconds, unit)
			row := limitRow{figure: n * (size + seconds), time: time.Duration(n*seconds) * time.Second, said: cells[2]}
			if quoted := span.FindStringSubmatch(cells[2]); quoted != nil {
				row.said = quoted[1]
			}
			row.past = row.figure + beyond
			rows[cells[0]] = row
		}
	}
	return rows
}

// expect takes a step under the caps. With no cap on what it allocates, it has that of the process.
func (r limitRow) expect(t *testing.T, step Step, within time.Duration, bytes uint64) {
	ctx, cancel := context.WithTimeout(t.Context(), within)
	defer cancel()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	said := step(ctx)
	took := time.Since(began)
	runtime.ReadMemStats(&after)
	require.NoError(t, ctx.Err())
	allocated, at := after.TotalAlloc-before.TotalAlloc, strings.Index(said, r.said)
	require.GreaterOrEqual(t, at, 0, "%q is not in: %.2000s", r.said, said)
	t.Logf("%.2f s, %d MiB: %.300q", took.Seconds(), allocated>>20, said[max(0, at-100):])
	if bytes > 0 {
		assert.Less(t, allocated, bytes)
	}
}

// Outwaiting tries a limit of time on a clock that skips. wait meets an obstacle that
// never goes, and must give up at the limit, give or take slack.
func Outwaiting(slack time.Duration, wait func(*testing.T) string) Attempt {
	return func(t *testing.T, n int) Step {
		return func(context.Context) (said string) {
			synctest.Test(t, func(t *testing.T) {
				limit := time.Now().Add(time.Duration(n-1) * time.Second)
				said = wait(t)
				assert.WithinDuration(t, limit, time.Now(), slack)
			})
			return said
		}
	}
}

// Told is an error with its code and its hint, or "".
func Told(err error) string {
	if err == nil {
		return ""
	}
	return fault.Code(err) + ": " + fault.From(err).Text()
}
