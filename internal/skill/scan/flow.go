package scan

import (
	"slices"
	"strings"
)

const (
	// maxNames bounds the variables that are followed in one region.
	maxNames = 256
	// shellReach is how far apart the three parts of a remote shell may be, in bytes.
	shellReach = 1500
)

// origin is a set of the places that a value may have come from.
type origin uint8

const (
	fromCredentials origin = 1 << iota
	fromDecoder
	fromNetwork
)

// flow follows values through a region's variables, for the dangers that take
// more than one statement. It goes by names, from top to bottom, and does not
// follow a value into a function.
type flow struct {
	*scanner
	values map[string]value
	saved  map[string]bool // the files that were downloaded
	held   *Rule           // what the current statement's string would be, if it were run
	// Where the parts of a remote shell were last seen, plus one.
	socket, wiring, shell int
}

type value struct {
	origin  origin
	command *Rule
	local   bool
	client  bool // an HTTP client, whose methods make requests
}

// hold notes that st has a string which r would find if it were run.
func (f *flow) hold(r *Rule, st statement) {
	if r.Severity == Critical && st.place == inScript {
		f.held = r
	}
}

func (f *flow) follow(st statement) {
	if st.syntax == plain {
		return
	}
	st.flat = withoutComments(st)
	if len(f.values) > 0 && f.matches(patterns().declaration, st.code) {
		for name, v := range f.values {
			if v.local {
				delete(f.values, name)
			}
		}
	}
	f.checkSends(st)
	f.checkRuns(st)
	f.checkRemoteShell(st)
	f.checkDownloads(st)
	f.bind(st)
	f.held = nil
}

func withoutComments(st statement) string {
	if strings.IndexByte(st.code, commented) < 0 {
		return st.flat
	}
	flat := []byte(st.flat)
	for i := range flat {
		if st.code[i] == commented {
			flat[i] = ' '
		}
	}
	return string(flat)
}

// live returns the matches of p that are code, or in a string that is run.
func (f *flow) live(p pattern, st statement) [][]int {
	matches := f.findAll(p, st.flat)
	if len(matches) == 0 || st.syntax == shell && f.runsStrings(st) {
		return matches
	}
	kept := matches[:0]
	for _, m := range matches {
		if st.code[m[0]] != quoted {
			kept = append(kept, m)
		}
	}
	return kept
}

func (f *flow) flag(r *Rule, st statement, at int) {
	at += span(st.flat[at:len(st.flat)-1], func(c byte) bool { return c == ' ' })
	f.report(r, f.judge(r, st, at, false), st.src, st.at+at)
}

func (f *flow) checkSends(st statement) {
	sends := f.live(patterns().send, st)
	if len(sends) == 0 {
		sends = f.clientCalls(st.code)
	}
	if len(sends) == 0 {
		return
	}
	from := sends[0][0]
	if st.syntax == shell && strings.HasSuffix(st.flat[:sends[0][1]], " ") {
		// The one-line shapes of a shell have checks of their own.
		if f.named(st, 0, len(st.flat)).origin&fromCredentials != 0 {
			f.flag(ruleExfiltrate, st, from)
		}
	} else if f.originOf(st, from, len(st.flat))&fromCredentials != 0 {
		f.flag(ruleExfiltrate, st, from)
	}
}

// clientCalls returns the calls in code of a client that a variable holds. Their
// methods, such as get, are too common to go by their names alone.
func (f *flow) clientCalls(code string) [][]int {
	if len(f.values) == 0 {
		return nil
	}
	return slices.DeleteFunc(f.findAll(patterns().clientCall, code), func(m []int) bool { return !f.values[code[m[2]:m[3]]].client })
}

func (f *flow) checkRuns(st statement) {
	for _, m := range f.live(patterns().evaluate, st) {
		start, end := firstGroup(m)
		if st.syntax != shell && st.code[start] == quoted || strings.HasPrefix(st.flat[start:], `f"`) || strings.HasPrefix(st.flat[start:], "f'") {
			continue
		}
		if origin := f.originOf(st, start, end); origin&fromDecoder != 0 {
			f.flag(ruleHiddenCode, st, m[0])
		} else if origin&fromNetwork != 0 {
			f.flag(ruleDownloadRun, st, m[0])
		}
	}
	if r := f.named(st, 0, len(st.flat)).command; r != nil && f.runsStrings(st) {
		f.flag(r, st, 0)
	}
}

func (f *flow) checkRemoteShell(st statement) {
	p, seen := patterns(), false
	for _, part := range []struct {
		pattern pattern
		at      *int
	}{{p.socket, &f.socket}, {p.wiring, &f.wiring}, {p.shell, &f.shell}} {
		if part.at == &f.shell && f.socket == 0 && !strings.Contains(st.flat, "spawn(") {
			continue
		}
		if len(f.live(part.pattern, st)) > 0 {
			*part.at, seen = st.at+1, true
		}
	}
	if first := min(f.socket, f.wiring, f.shell); seen && first > 0 && st.at-first < shellReach {
		f.flag(ruleRemoteShell, st, 0)
		f.wiring = 0
	}
}

// checkDownloads finds a file that is fetched and then run. That leaves room to
// check its digest, so it is never critical.
func (f *flow) checkDownloads(st statement) {
	if st.syntax != shell {
		return
	}
	for _, m := range f.live(patterns().saved, st) {
		if f.saved == nil {
			f.saved = map[string]bool{}
		}
		if len(f.saved) < maxNames {
			f.saved[strings.TrimPrefix(st.flat[m[2]:m[3]], "./")] = true
		}
	}
	if len(f.saved) == 0 {
		return
	}
	for _, m := range f.live(patterns().started, st) {
		if start, end := firstGroup(m); f.saved[strings.TrimPrefix(st.flat[start:end], "./")] {
			severity := High
			if st.place != inScript {
				severity = Medium
			}
			f.report(ruleDownloadRun, severity, st.src, st.at+start)
		}
	}
}

// bind records what an assignment puts in its variable.
func (f *flow) bind(st statement) {
	p := patterns()
	if len(f.values) == 0 && f.held == nil && !p.credentials.mayMatch(st.flat) && !p.environment.mayMatch(st.flat) &&
		!p.decoded.mayMatch(st.flat) && !p.fetched.mayMatch(st.flat) && !p.dump.mayMatch(st.flat) && !p.client.mayMatch(st.flat) {
		return
	}
	matches := f.findAll(p.binding, st.code)
	if len(matches) == 0 {
		return
	}
	start, end := firstGroup(matches[0])
	name, from, to := st.code[start:end], end, len(st.flat)
	if strings.HasSuffix(st.code[:start], " as ") {
		from, to = 0, start
	}
	v := value{origin: f.originOf(st, from, to), command: f.held, local: st.flat[0] == ' '}
	v.client = f.matches(p.client, st.code[from:to]) || f.values[strings.Trim(st.code[from:to], " =;")].client
	if f.matches(p.narrowed, st.code[from:to]) {
		// One field of a credential file, such as a service's own token, is not the file.
		v.origin = f.sourcesIn(st, from, to)
		if st.syntax == shell {
			v.origin &^= fromCredentials
		}
	}
	if strings.HasPrefix(st.code[end:], "[") || strings.Contains(st.code[end:matches[0][1]], "+") {
		v.origin |= f.values[name].origin
	}
	switch {
	case v.origin == 0 && v.command == nil && !v.client:
		delete(f.values, name)
	case f.values == nil:
		f.values = map[string]value{name: v}
	case len(f.values) < maxNames:
		f.values[name] = v
	}
}

// originOf says where the value of a part of the statement comes from. The
// arguments by which a client proves who it is are left aside.
func (f *flow) originOf(st statement, from, to int) (o origin) {
	start := from
	for _, m := range f.findAll(patterns().aside, st.flat[from:to]) {
		if st.code[from+m[0]] == quoted || from+m[0] > 0 && st.flat[from+m[0]-1] == '{' {
			continue
		}
		o |= f.sourcesIn(st, start, from+m[0]) | f.named(st, start, from+m[0]).origin
		start = from + m[1]
	}
	return o | f.sourcesIn(st, start, to) | f.named(st, start, to).origin
}

func (f *flow) sourcesIn(st statement, from, to int) (o origin) {
	p, text := patterns(), st.flat[from:to]
	// In a shell, a variable that holds a path is no danger; one that holds the content is.
	if st.syntax == shell && f.matches(p.dump, text) || f.matches(p.environment, text) ||
		(st.syntax != shell || strings.Contains(text, "open(")) && f.matches(p.credentials, text) {
		o |= fromCredentials
	}
	if f.matches(p.decoded, text) {
		o |= fromDecoder
	}
	if f.matches(p.fetched, text) || len(f.clientCalls(st.code[from:to])) > 0 {
		o |= fromNetwork
	}
	return o
}

// named joins the values of the variables that a part of the statement reads.
func (f *flow) named(st statement, from, to int) (joined value) {
	if len(f.values) == 0 {
		return joined
	}
	for i := from; i < to; i++ {
		n := span(st.flat[i:to], isWord)
		if n == 0 {
			continue
		}
		before, after := st.flat[:i], st.flat[i+n:]
		read := strings.HasSuffix(before, "$") || strings.HasSuffix(before, "${")
		if st.syntax != shell {
			inCode := st.code[i] != quoted && !strings.HasSuffix(before, ".") && !strings.HasPrefix(after, "=") && !strings.HasPrefix(after, ":")
			read = inCode || strings.HasSuffix(before, "{") && strings.HasPrefix(after, "}")
		}
		if v, ok := f.values[st.flat[i:i+n]]; ok && read {
			// One variable of a copied environment is not the environment.
			if strings.HasPrefix(after, "[") || strings.HasPrefix(after, ".get(") {
				v.origin &^= fromCredentials
			}
			if joined.origin |= v.origin; v.command != nil {
				joined.command = v.command
			}
		}
		i += n
	}
	return joined
}

// firstGroup returns the bounds of the first group that took part in a match.
func firstGroup(match []int) (start, end int) {
	for i := 2; i < len(match); i += 2 {
		if match[i] >= 0 {
			return match[i], match[i+1]
		}
	}
	return match[0], match[1]
}
