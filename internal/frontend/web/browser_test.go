package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience is only ever used up by a failing test.
var patience = map[bool]time.Duration{true: 60 * time.Second, false: 15 * time.Second}[os.Getenv("CI") == "true"]

var (
	errNoBrowser = errors.New("neither chromium nor google-chrome is on PATH")
	closeBrowser = func() {}
)

func TestMain(m *testing.M) {
	defer func() { closeBrowser() }()
	m.Run()
}

// browser is the one Chromium that all tests share.
var browser = sync.OnceValues(func() (context.Context, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
			chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1366, 900), chromedp.StartTimeout(patience),
			chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, cancel := chromedp.NewContext(allocator)
		closeBrowser = func() {
			cancel()
			stop()
		}
		return ctx, chromedp.Do(ctx)
	}
	return nil, errNoBrowser
})

// driver is what the tests need of any browser.
type driver interface {
	// run evaluates an expression, and returns what it comes to as JSON.
	run(expression string) ([]byte, error)
	navigate(address string) error
	// hold presses the mouse's button at a point for pressTime.
	hold(x, y float64) error
}

// pressTime is how long a finger rests on a button. A page that draws a control anew in that time loses the click.
const pressTime = 100 * time.Millisecond

type chromium struct{ ctx context.Context }

func (c chromium) run(expression string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[[]byte](expression, chromedp.EvalAwaitPromise))
}

func (c chromium) navigate(address string) error {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return chromedp.Do(ctx, chromedp.Navigate(address))
}

func (c chromium) hold(x, y float64) error {
	at := input.DispatchMouseEventParams{Type: "mousePressed", X: x, Y: y, Button: "left", ClickCount: 1}
	if _, err := chromedp.Call(c.ctx, input.DispatchMouseEvent, at); err != nil {
		return err
	}
	time.Sleep(pressTime)
	at.Type = "mouseReleased"
	_, err := chromedp.Call(c.ctx, input.DispatchMouseEvent, at)
	return err
}

// tab is a page. Its test fails if the page logs a warning, throws, or breaks its policy.
type tab struct {
	t testing.TB
	// ctx is for what only Chromium is asked to do.
	ctx context.Context
	driver

	mu sync.Mutex
	// refusals is set where requests are meant to fail, which the browser logs.
	refusals   bool
	complaints []chromedp.ConsoleMessage
}

// newTab opens a tab with storage and a cache of its own.
func newTab(t testing.TB) *tab {
	parent, err := browser()
	if errors.Is(err, errNoBrowser) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	require.NoError(t, err)
	return openTab(parent, t, chromedp.WithNewBrowserContext())
}

// another opens a second tab of the same user.
func (p *tab) another() *tab { return openTab(p.ctx, p.t) }

func openTab(parent context.Context, t testing.TB, options ...chromedp.ContextOption) *tab {
	ctx, cancel := chromedp.NewContext(parent, options...)
	p := &tab{t: t, ctx: ctx, driver: chromium{ctx}}
	messages := chromedp.Console(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			p.mu.Lock()
			if message.Type != "debug" && (!p.refusals || message.Source != "network") {
				p.complaints = append(p.complaints, message)
			}
			p.mu.Unlock()
		}
	})
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := evaluate[string](p, `location.href + "\n" + document.body.innerText.replace(/\s+/g, " ").slice(0, 3000)`)
			t.Log(text)
		}
		cancel()
		reader.Wait()
		for _, message := range p.complaints {
			t.Errorf("the console has: %v", message)
		}
	})
	return p
}

func (p *tab) expectRefusals() *tab {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusals = true
	return p
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	require.NoError(p.t, chromedp.Do(ctx, steps...))
}

// evaluate runs an expression, in which each %s stands for an argument as JSON.
func evaluate[T any](p *tab, expression string, args ...any) (got T, err error) {
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i], _ = json.Marshal(arg)
	}
	if len(args) > 0 {
		expression = fmt.Sprintf(expression, quoted...)
	}
	answer, err := p.run(expression)
	if err == nil && len(answer) > 0 {
		err = json.Unmarshal(answer, &got)
	}
	return got, err
}

func value[T any](p *tab, expression string, args ...any) T {
	p.t.Helper()
	got, err := evaluate[T](p, expression, args...)
	require.NoError(p.t, err)
	return got
}

// becomes waits until an expression has a value.
func becomes[T any](p *tab, want T, expression string, args ...any) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		got, err := evaluate[T](p, expression, args...)
		require.NoError(c, err)
		assert.Equal(c, want, got)
	}, patience, 20*time.Millisecond, "%s %v", expression, args)
}

// seen is a script for the visible elements that match a selector.
const seen = `[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility())`

// shows waits until the visible elements that match have exactly these texts.
func (p *tab) shows(selector string, texts ...string) {
	p.t.Helper()
	becomes(p, append([]string{}, texts...), seen+`.map((e) => e.innerText.replace(/\s+/g, " ").trim())`, selector)
}

// says waits until a visible element that matches contains the text.
func (p *tab) says(selector, text string) {
	p.t.Helper()
	becomes(p, true, seen+`.some((e) => e.textContent.includes(%s))`, selector, text)
}

// aim is a script for the middle of an element that stands still there, and can be pressed. It notes what then becomes of the press.
const aim = `(async (e) => {
	if (!e || e.ariaDisabled === "true") return [];
	const middle = () => [...e.getClientRects()].slice(0, 1).flatMap((r) => [r.left + r.width / 2, r.top + r.height / 2]);
	const within = (at) => at.length > 0 && e.contains(document.elementFromPoint(...at));
	if (!within(middle())) e.scrollIntoView({block: "center"});
	const at = middle();
	await new Promise((resolve) => setTimeout(resolve, 20));
	const press = window.press = {e};
	for (const type of ["mousedown", "click"]) e.addEventListener(type, () => { press[type] = true; }, {once: true});
	return String(at) === String(middle()) && within(at) ? at : [];
})(` + seen + `.find((e) => e.textContent.includes(%s)))`

// click presses a visible element that matches and contains the text, as a hand does. It tries again only if the element has moved away.
func (p *tab) click(selector, text string) {
	p.t.Helper()
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		at, _ := evaluate[[]float64](p, aim, selector, text) // the page may still be loading
		if len(at) == 0 {
			continue
		}
		require.NoError(p.t, p.hold(at[0], at[1]))
		switch value[string](p, `press.click ? "clicked" : press.mousedown && !press.e.isConnected ? "lost" : "moved"`) {
		case "clicked":
			return
		case "lost":
			p.t.Fatalf("%s %q was replaced while it was pressed", selector, text)
		}
	}
	p.t.Fatalf("there is no %s %q to press", selector, text)
}

// enter gives a field a value, as typing, choosing or dragging does.
func (p *tab) enter(selector, text string) {
	p.t.Helper()
	becomes(p, true, seen+`.filter((e) => !e.disabled).slice(0, 1).filter((e) => !e.options || [...e.options].some((o) => o.value === %s)).map((e) => {
		e.value = %s;
		for (const type of ["input", "change"]) e.dispatchEvent(new Event(type, {bubbles: true}));
	}).length > 0`, selector, text, text)
}

func (p *tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

func (p *tab) visit(address string) {
	p.t.Helper()
	require.NoError(p.t, p.navigate(address))
}

// numbers waits until the transcript holds exactly the events from..to, each once.
func (p *tab) numbers(from, to int) {
	p.t.Helper()
	becomes(p, between(from, to), shownNumbers)
}

// shownNumbers is a script for the numbers of the events that are shown, or none if the rows
// are out of order. A row also holds its call's result, so the numbers need not be in order.
const shownNumbers = `((rows) => rows.some((row, i) => i > 0 && row[0] < rows[i - 1][0]) ? [] : rows.flat().sort((a, b) => a - b))(
	[...document.querySelectorAll(".row")].map((row) => row.dataset.n.split(" ").map(Number)))`

func between(from, to int) (all []int) {
	for n := from; n <= to; n++ {
		all = append(all, n)
	}
	return all
}
