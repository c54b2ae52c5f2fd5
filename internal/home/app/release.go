package app

import "runtime/debug"

// Release is the version of Remit that the running program was built from.
func Release() string {
	const module = "github.com/remit/remit"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
